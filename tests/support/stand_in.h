/* tests/support/stand_in.h: standing in for a function that the test's WRAPPED names: see the Makefile. */
#ifndef TESTS_SUPPORT_STAND_IN_H
#define TESTS_SUPPORT_STAND_IN_H

/* Declares stand_in_NAME, which the linker calls instead, and real_NAME. */
#define STAND_IN(name)                                         \
    __typeof__(name) stand_in_##name __asm__("__wrap_" #name); \
    __typeof__(name) real_##name __asm__("__real_" #name)
#endif
