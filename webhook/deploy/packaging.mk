# What is installed and shipped. docs/guides/installing.md describes each target.
.PHONY: install install-portcullis install-portcullis-webhook install-shared uninstall deb image dist

BINARIES := portcullis portcullis-webhook
SHARE = $(DESTDIR)$(PREFIX)/share
ZSH_FUNCTIONS ?= site-functions
QUIET_MAKE = --silent --no-print-directory --old-file=all

# What the manual's commands name. It keeps the layout of a checkout, so that they run unchanged in share/portcullis.
SHARED := templates constraints docs/examples tests/samples tests/suites webhook/deploy/chart \
    $(wildcard webhook/deploy/*.yaml) webhook/deploy/kyverno-crds
MANUAL := README.md docs $(wildcard tests/cases/*/README.md)
install_tree = set -e; umask 022; mkdir -p '$(2)'; cp --parents --recursive --no-preserve=mode -t '$(2)' $(1)

# The programs write their own man pages and completion, from the tables that parse their options.
define install_program
install -D -t '$(DESTDIR)$(PREFIX)/bin' $(BUILD)/$(1)
install -d '$(SHARE)/man/man1' '$(SHARE)/bash-completion/completions' '$(SHARE)/zsh/$(ZSH_FUNCTIONS)'
umask 022; $(BUILD)/$(1) --help=man >'$(SHARE)/man/man1/$(1).1'
umask 022; $(BUILD)/$(1) --help=bash >'$(SHARE)/bash-completion/completions/$(1)'
umask 022; $(BUILD)/$(1) --help=zsh >'$(SHARE)/zsh/$(ZSH_FUNCTIONS)/_$(1)'
endef

install: $(BINARIES:%=install-%)

install-shared:
	$(call install_tree,$(SHARED),$(SHARE)/portcullis)

# The symbolic links are for the manual's own links to those files.
install-portcullis: all install-shared
	$(call install_program,portcullis)
	set -e; umask 022; \
	for name in $(COMMANDS); do $(BUILD)/portcullis $$name --help=man >'$(SHARE)'/man/man1/portcullis-$$name.1; done
	$(call install_tree,$(MANUAL),$(SHARE)/doc/portcullis)
	ln -sf -t '$(SHARE)/doc/portcullis' $(addprefix ../../portcullis/,templates constraints webhook)
	ln -sf -t '$(SHARE)/doc/portcullis/tests' $(addprefix ../../../portcullis/tests/,samples suites)

install-portcullis-webhook: all
	$(call install_program,portcullis-webhook)

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f $(BINARIES:%=bin/%) $(BINARIES:%=share/bash-completion/completions/%) \
	    $(BINARIES:%=share/zsh/$(ZSH_FUNCTIONS)/_%) $(patsubst %,share/man/man1/%.1,$(BINARIES) $(COMMANDS:%=portcullis-%))
	find $(SHARED) -type f -exec rm -f '$(SHARE)/portcullis/{}' ';'
	test ! -d '$(SHARE)/portcullis' || find '$(SHARE)/portcullis' -type d -empty -delete
	rm -rf '$(SHARE)/doc/portcullis'

# Every timestamp in what is shipped. Outside git it is a constant, so that two runs still agree.
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),0)
DATED = SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH)

DEB_FOLDER ?= $(BUILD)
deb: all
	@command -v dpkg-shlibdeps >/dev/null || .ci/setup deb
	@set -e; for name in $(BINARIES); do \
	    rm -rf '$(DEB_FOLDER)/deb-root' '$(DEB_FOLDER)'/$${name}_*.deb; \
	    $(MAKE) $(QUIET_MAKE) install-$$name DESTDIR='$(DEB_FOLDER)/deb-root' PREFIX=/usr ZSH_FUNCTIONS=vendor-completions; \
	    $(DATED) webhook/deploy/make-deb $$name '$(DEB_FOLDER)/deb-root' '$(DEB_FOLDER)'; \
	done; rm -rf '$(DEB_FOLDER)/deb-root'

image:
	@.ci/setup build image
	@$(MAKE) $(SUBMAKE) all
	@$(DATED) webhook/deploy/make-image $(BUILD) $(BUILD)/portcullis-image

SINGLE_FILE := $(BUILD)/single-file
dist:
	@.ci/setup build dist
	@$(MAKE) $(SUBMAKE) all
	@$(MAKE) $(SUBMAKE) $(SINGLE_FILE)/portcullis
	@rm -rf $(BUILD)/dist
	@$(MAKE) $(QUIET_MAKE) deb DEB_FOLDER=$(BUILD)/dist
	@$(DATED) webhook/deploy/make-dist $(SINGLE_FILE) $(BUILD)/dist

# The single file. What is linked ahead of the archive replaces the archive's own: see engine/cli/single_file/embedded.h.
SINGLE_FILE_WRAPPED := fopen curl_easy_init curl_easy_reset
SINGLE_FILE_LIBRARIES := -lyaml -lre2 -lgmp -lutf8proc -larchive -lzstd -lssl -lcrypto -lz -lstdc++ -lm

# It is linked again when any package changes, so that it holds the versions that its bill of materials names.
# The linker warns that name lookup and OpenSSL may load shared libraries: engine/cli/single_file/network.c prevents that.
$(SINGLE_FILE)/portcullis: $(call objects,engine/cli/main.c $(call sources,engine/cli/single_file)) \
    $(SINGLE_FILE)/embedded.o $(ARCHIVE) $(SINGLE_FILE)/libcurl.a $(SINGLE_FILE)/libcjson.a $(wildcard /var/lib/dpkg/status)
	@echo LINK $@
	@$(CC) $(LINK) -static-pie $(SINGLE_FILE_WRAPPED:%=-Wl,--wrap=%) -Wl,--gc-sections,--trace -o $@ \
	    $(filter %.o %.a,$^) $(SINGLE_FILE_LIBRARIES) >$(@D)/inputs

# An upgrade of either package touches its folder, so a security update reaches these too.
$(SINGLE_FILE)/libcurl.a $(SINGLE_FILE)/libcjson.a &: webhook/deploy/make-static-libraries \
    $(wildcard /usr/share/doc/libcurl4-openssl-dev /usr/share/doc/libcjson-dev)
	@$< $(SINGLE_FILE)

# The text holds each file's digest, and is rewritten only when it changes.
$(SINGLE_FILE)/embedded.c: FORCE
	@rm -rf $(@D)/share
	@$(MAKE) $(QUIET_MAKE) install-shared DESTDIR= PREFIX=$(@D)
	@webhook/deploy/make-embedded embedded_shared $(@D)/share/portcullis >$@.new
	@webhook/deploy/make-embedded embedded_zones /usr/share/zoneinfo >>$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(SINGLE_FILE)/embedded.o: $(SINGLE_FILE)/embedded.c engine/cli/single_file/embedded.h
	@echo CC $<
	@$(CC) -I. -fPIE -c -o $@ $<
