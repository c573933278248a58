JNI_HEADERS = $(dir $(realpath $(shell command -v javac)))../include

$(BUILD)/tidy/tests/workloads/java_%: TIDY_FLAGS = -Wall -isystem $(JNI_HEADERS) \
	-isystem $(JNI_HEADERS)/linux
