#pragma once

// This header must be included before the Highway headers. On x86, only the baseline, AVX2 and AVX-512 targets are
// enabled, because the other targets would only increase the build time. Arm uses NEON, because SVE vectors cannot be
// array elements.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
