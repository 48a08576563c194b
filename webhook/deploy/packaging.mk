# What is installed and shipped. docs/guides/installing.md describes each target.
.PHONY: install uninstall deb

# The programs write their own man pages and completion, from the tables that parse their options.
BINARIES := portcullis portcullis-webhook
SHARE = $(DESTDIR)$(PREFIX)/share
ZSH_FUNCTIONS ?= site-functions
install: all
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(addprefix $(BUILD)/,$(BINARIES))
	find templates constraints -type f -exec install -D -m 644 {} '$(SHARE)/portcullis/{}' ';'
	install -D -m 644 -t '$(SHARE)/doc/portcullis' README.md
	find docs -type f -exec install -D -m 644 {} '$(SHARE)/doc/portcullis/{}' ';'
	install -d '$(SHARE)/man/man1' '$(SHARE)/bash-completion/completions' '$(SHARE)/zsh/$(ZSH_FUNCTIONS)'
	set -e; umask 022; for name in $(BINARIES); do \
	    $(BUILD)/$$name --help=man >'$(SHARE)'/man/man1/$$name.1; \
	    $(BUILD)/$$name --help=bash >'$(SHARE)'/bash-completion/completions/$$name; \
	    $(BUILD)/$$name --help=zsh >'$(SHARE)'/zsh/$(ZSH_FUNCTIONS)/_$$name; \
	done; \
	for name in $(COMMANDS); do $(BUILD)/portcullis $$name --help=man >'$(SHARE)'/man/man1/portcullis-$$name.1; done

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f $(BINARIES:%=bin/%) $(BINARIES:%=share/bash-completion/completions/%) \
	    $(BINARIES:%=share/zsh/$(ZSH_FUNCTIONS)/_%) $(patsubst %,share/man/man1/%.1,$(BINARIES) $(COMMANDS:%=portcullis-%))
	find templates constraints -type f -exec rm -f '$(SHARE)/portcullis/{}' ';'
	test ! -d '$(SHARE)/portcullis' || find '$(SHARE)/portcullis' -type d -empty -delete
	rm -rf '$(SHARE)/doc/portcullis'

DEB_FOLDER ?= $(BUILD)
deb: all
	@command -v dpkg-shlibdeps >/dev/null || .ci/setup deb
	rm -rf '$(DEB_FOLDER)/deb-root'
	@$(MAKE) --silent --no-print-directory --old-file=all install DESTDIR='$(DEB_FOLDER)/deb-root' PREFIX=/usr \
	    ZSH_FUNCTIONS=vendor-completions
	webhook/deploy/make-deb '$(DEB_FOLDER)/deb-root' '$(DEB_FOLDER)'
