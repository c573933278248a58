GENERATED_HEADERS += $(BUILD)/generated/pprof.pb-c.h
GENERATED_SOURCES += $(BUILD)/generated/pprof.pb-c.c

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/format/%.proto
	$(call say,PROTO,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<
