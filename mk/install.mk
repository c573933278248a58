# make install|uninstall [PREFIX=/usr/local] [DESTDIR=FOLDER], and make deb.
PREFIX ?= /usr/local
# The shell does not expand the tilde in every PREFIX=~/.local.
prefix = $(if $(filter ~%,$(firstword $(PREFIX))),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))
into = "$(DESTDIR)$(prefix)/$(1)"

BASH_COMPLETION := share/bash-completion/completions/stacktally
# Debian's zsh looks in one folder below /usr, and in the other below /usr/local.
ZSH_COMPLETION = share/zsh/$(if $(and $(filter /usr,$(PREFIX)),$(wildcard /etc/debian_version)),$\
	vendor-completions,site-functions)/_stacktally
UNIT := lib/systemd/system/stacktally-agent.service
UNIT_USER := lib/sysusers.d/stacktally.conf

# The program that writes the manual must run here, so a cross-build takes the native build's.
NATIVE_BUILD := $(if $(CROSS),$(patsubst %/,%,$(dir $(BUILD))),$(BUILD))
NATIVE_MANUAL := $(if $(CROSS),native-manual,manual)

.PHONY: install uninstall deb run-deb native-manual
native-manual:
	$(Q)$(MAKE) ARCH=$(NATIVE_ARCH) BUILD=$(NATIVE_BUILD) CC='$(NATIVE_CC)' manual

install: $(PROGRAM) $(NATIVE_MANUAL)
	$(call say,INSTALL,$(call into))
	$(Q)install -D $(PROGRAM) $(call into,bin/stacktally)
	$(Q)install -D -m 644 -t $(call into,share/man/man1) $(NATIVE_BUILD)/manual/*.1
	$(Q)install -D -m 644 -t $(call into,share/doc/stacktally) $(wildcard README.md docs/*.md)
	$(Q)install -D -m 644 $(NATIVE_BUILD)/manual/stacktally.bash $(call into,$(BASH_COMPLETION))
	$(Q)install -D -m 644 $(NATIVE_BUILD)/manual/stacktally.zsh $(call into,$(ZSH_COMPLETION))
	$(Q)install -D -m 644 packaging/systemd/stacktally.conf $(call into,$(UNIT_USER))
	$(Q)install -D -m 644 packaging/systemd/stacktally-agent.service $(call into,$(UNIT))
	$(Q)sed -i 's|^ExecStart=/usr/bin/stacktally|ExecStart="$(prefix)/bin/stacktally"|' \
		$(call into,$(UNIT))

uninstall:
	$(Q)rm -f $(foreach file,bin/stacktally share/man/man1/stacktally.1 $(BASH_COMPLETION) \
		$(ZSH_COMPLETION) $(UNIT) $(UNIT_USER),$(call into,$(file))) \
		$(call into,share/man/man1)/stacktally-*.1 $(call into,share/doc/stacktally)/*.md
	$(Q)rmdir $(call into,share/doc/stacktally) 2>/dev/null || true

# As the goals in setup.mk: the second make finds what the first has installed.
deb:
	$(Q)packaging/install-dependencies build deb
	$(Q)$(MAKE) run-deb

run-test: run-deb
run-deb: $(PROGRAM) $(NATIVE_MANUAL)
	$(Q)rm -rf $(BUILD)/deb
	$(Q)umask 022 && $(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/stacktally
	$(Q)SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) packaging/debian/build $(BUILD)/deb $(VERSION) \
		$(DEBIAN_ARCH) $(SYSROOT)
