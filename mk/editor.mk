# make compile_commands.json, for clangd and other tools. Phony, since it lists what files exist.
DATABASE ?= compile_commands.json
WRITE_DATABASE = import json, os, shlex, sys; \
	json.dump([dict(directory=os.getcwd(), file=file, arguments=[*shlex.split(command), "-c", file]) \
		   for command, files in zip(sys.argv[1::2], sys.argv[2::2]) for file in files.split()], \
		  sys.stdout, indent=1)
shell_quote = '$(subst ','\'',$(1))'

.PHONY: $(DATABASE)
$(DATABASE): generated-headers
	$(Q)$(PYTHON) -c '$(WRITE_DATABASE)' \
		$(call shell_quote,$(filter-out -MD -MP,$(COMPILE))) \
		'$(SOURCES) $(MANUAL_SOURCES) $(wildcard tests/unit/*.c tests/fuzz/*.c)' \
		$(call shell_quote,$(CLANG) $(BPF_FLAGS)) '$(wildcard bpf/*.c)' >$@
