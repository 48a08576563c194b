# The last release, for what is compared with it or upgraded from it. It is built from git's history, unless
# RELEASE_BUILD names a copy of its tree in which `make` has run.
LAST_RELEASE := df54f30
RELEASE_BUILD ?= build/release-$(LAST_RELEASE)

build/release-$(LAST_RELEASE)/Makefile:
	@git cat-file -e '$(LAST_RELEASE)^{commit}' || \
	    { echo 'This needs the commit $(LAST_RELEASE): run `git fetch --unshallow`, or set RELEASE_BUILD.' >&2; false; }
	rm -rf $(@D) $(@D).new && mkdir -p $(@D).new
	git archive --output=$(@D).new/source.tar $(LAST_RELEASE)
	tar -x -C $(@D).new -f $(@D).new/source.tar && rm $(@D).new/source.tar && mv $(@D).new $(@D)

# A pattern, so that one run makes both programs.
build/release-%/build/portcullis build/release-%/build/portcullis-webhook: build/release-%/Makefile
	$(MAKE) $(SUBMAKE) -C $(<D) MODE=release WERROR= all

.PHONY: test-upgrade
test-upgrade:
	@.ci/setup build test
	@$(MAKE) $(SUBMAKE) all $(RELEASE_BUILD)/build/portcullis-webhook
	PORTCULLIS_BUILD=$(BUILD) RELEASE_BUILD='$(RELEASE_BUILD)' PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/cluster CI=1 \
	    $(PYTHON) -m pytest -v -s -p no:cacheprovider tests/release/upgrade.py
