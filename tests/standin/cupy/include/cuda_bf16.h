#pragma once
using __nv_bfloat16 = standin::Half<7>;
