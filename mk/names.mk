# Compressed debug sections: libdw 0.188 reads no zstd, and inflates at a third of libdeflate's speed.
PKG_LIBRARIES += libdeflate libzstd

# AUTO_ARRFREE reads its variable as a char *. With strict aliasing gcc takes that for another
# object, and frees an array that TAKE() has just moved out.
COMPILE += -fno-strict-aliasing
