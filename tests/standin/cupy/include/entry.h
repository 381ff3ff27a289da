// Gives Python what the compiler knows of each kernel: its parameters, bounds and shared memory.
#pragma once
#include "standin.h"

namespace standin {
// A letter as NumPy's `dtype.char` has it, or '*' for any other type.
template <class T> constexpr char LETTER = '*';
template <class T> constexpr char LETTER<const T> = LETTER<T>;
template <> constexpr char LETTER<bool> = '?';
template <> constexpr char LETTER<signed char> = 'b';
template <> constexpr char LETTER<unsigned char> = 'B';
template <> constexpr char LETTER<int> = 'i';
template <> constexpr char LETTER<unsigned> = 'I';
template <> constexpr char LETTER<long> = 'l';
template <> constexpr char LETTER<long long> = 'l';
template <> constexpr char LETTER<unsigned long> = 'L';
template <> constexpr char LETTER<unsigned long long> = 'L';
template <> constexpr char LETTER<Half<10>> = 'e';
template <> constexpr char LETTER<Half<7>> = 'E';
template <> constexpr char LETTER<float> = 'f';
template <> constexpr char LETTER<double> = 'd';

template <class T> struct Passed { static constexpr char how = 'v', letter = LETTER<T>; };
template <class T> struct Passed<T*> { static constexpr char how = 'p', letter = LETTER<T>; };

template <class T>
T take(const Word*& arguments) {
  T value;
  memcpy(&value, arguments++, sizeof(T));
  return value;
}

template <auto KERNEL> struct Entry;
template <class... T, void (*KERNEL)(T...)>
struct Entry<KERNEL> {
  static constexpr char hows[] = {Passed<T>::how..., 0}, letters[] = {Passed<T>::letter..., 0};
  Entry(T... arguments) { KERNEL(arguments...); }
  static void run(const Word* arguments) { Entry{take<T>(arguments)...}; }  // braces fix the order
};

struct Description {
  void (*run)(const Word*);
  const char *hows, *letters;
  char *shared_start, *shared_stop;
  long most_threads;
};

constexpr long first(long threads, long = 0) { return threads; }
}  // namespace standin

extern char __start_standin_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_standin_shared[] __attribute__((weak, visibility("hidden")));

#define STANDIN_DESCRIBE(name, ...)                                             \
  extern "C" {                                                                  \
  __attribute__((visibility("default"))) standin::Description described_##name{ \
      standin::Entry<name>::run, standin::Entry<name>::hows,                    \
      standin::Entry<name>::letters, __start_standin_shared,                    \
      __stop_standin_shared, standin::first(__VA_ARGS__)};                      \
  }
