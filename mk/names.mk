# Compressed debug sections: libdw 0.188 reads no zstd, and inflates at a third of libdeflate's speed.
PKG_LIBRARIES += libdeflate libzstd

# libdeflate cannot inflate in parts. At that ISA-L takes half of zlib's time on x86-64, but more
# instructions than zlib on arm64.
ifeq ($(ARCH),x86_64)
INFLATER := -lisal
LIBRARIES += $(INFLATER)
else
%/user/binary/inflater.o: PREPROCESS += -DINFLATE_BY_ZLIB
endif
