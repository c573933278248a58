# make ARCH=arm64 builds for that architecture, into build/arm64. The Makefile reads this file first.
canonical_arch = $(patsubst aarch64,arm64,$(patsubst amd64,x86_64,$(1)))
NATIVE_ARCH := $(call canonical_arch,$(shell uname -m))
# Not from the environment, where other tools keep a variable of this name.
ARCH := $(NATIVE_ARCH)
override ARCH := $(call canonical_arch,$(ARCH))
ifeq ($(wildcard bpf/arch/$(ARCH)/registers.h),)
$(error stacktally is not built for "$(ARCH)". ARCH is x86_64 or arm64)
endif

CROSS := $(filter-out $(NATIVE_ARCH),$(ARCH))
DEBIAN_ARCH := $(ARCH:x86_64=amd64)
TRIPLET := $(ARCH:arm64=aarch64)-linux-gnu
BUILD ?= build$(CROSS:%=/%)
PKG_CONFIG ?= pkg-config
SYSROOT :=

ifneq ($(CROSS),)
SYSROOT := $(abspath $(BUILD))/sysroot
NATIVE_CC := $(CC)
# A launcher such as ccache stays in front.
override CC := $(patsubst %cc,$(TRIPLET)-gcc,$(CC))
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	$(PKG_CONFIG)
BUILD_LISTS := $(wildcard packaging/dependencies/build-*.txt)

# Having made an included file, make starts again, and pkg-config then finds the libraries.
$(BUILD)/sysroot.mk: $(BUILD_LISTS)
	$(Q)packaging/install-dependencies build cross-$(ARCH)
	$(call say,UNPACK,$(BUILD)/sysroot)
	$(Q)packaging/unpack-packages $(DEBIAN_ARCH) $(SYSROOT) $$(grep -h '^[^ #]*-dev$$' $^)
	@touch $@
ifneq ($(MAKECMDGOALS),clean)
include $(BUILD)/sysroot.mk
endif
endif
