#pragma once
using __half = standin::Half<10>;
