PROTOCOLS := $(wildcard user/format/*.proto)
GENERATED_HEADERS += $(PROTOCOLS:user/format/%.proto=$(BUILD)/generated/%.pb-c.h)
GENERATED_SOURCES += $(PROTOCOLS:user/format/%.proto=$(BUILD)/generated/%.pb-c.c)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/format/%.proto
	$(call say,PROTO,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<
