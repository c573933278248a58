# Zydis comes without a pkg-config file.
LIBRARIES += -lZydis
