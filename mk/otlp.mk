GENERATED_HEADERS += $(BUILD)/generated/otlp.pb-c.h
GENERATED_SOURCES += $(BUILD)/generated/otlp.pb-c.c
