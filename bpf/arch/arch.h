/* Chooses the folder of the architecture that the build records. */
#pragma once

#define ARCH_PATH_TEXT(path) #path
/* clang-format off */
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define ARCH_HEADER(name) ARCH_PATH_TEXT(bpf/arch/arm64/name)
#elif defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define ARCH_HEADER(name) ARCH_PATH_TEXT(bpf/arch/x86_64/name)
#else
#error "stacktally cannot record on this architecture"
#endif
/* clang-format on */
