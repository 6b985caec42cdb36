# Programs land in build/bin. `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's pytest and flake8 belong to Debian's Python, whatever comes first on PATH.
PYTHON ?= /usr/bin/python3
JOBS := $(shell nproc)

COD_CPPFLAGS := -I. -D_GNU_SOURCE
WARNINGS := -std=gnu11 -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
SANITIZERS := -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer
# Each program gets only the functions and libraries that it calls, as cod-firstboot has to fit into user-data.
# Nothing unwinds a stack as it runs, and -g keeps those tables for a debugger.
SECTIONS := -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables
# What cod-firstboot is made of is optimised for size too. That code mostly waits for other programs.
SMALL := cluster/% common/% discovery/% firstboot/% head/setup/% head/slurm/% system/%
flags_for = $(if $(filter $(SMALL),$(1)),$(CFLAGS:-O2=-Os),$(CFLAGS))
COD_LDFLAGS := -pie -pthread -Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,pack-relative-relocs
LIBS := -ljansson -lcurl -levent_openssl -levent -lssl -lcrypto -larchive -lavahi-core -lavahi-common -lsqlite3 -lmnl -lresolv -lz \
	-lcrypt -lexpat -lcsv

BUILD_PACKAGES := gcc libc6-dev libarchive-dev libavahi-core-dev libcurl4-openssl-dev libevent-dev libjansson-dev \
	libmnl-dev libsqlite3-dev libssl-dev zlib1g-dev libcrypt-dev libexpat1-dev libcsv-dev
RUN_PACKAGES := debian-archive-keyring mmdebstrap openssh-client qemu-utils slirp4netns uidmap
TEST_PACKAGES := bash-completion ca-certificates e2fsprogs git groff-base iproute2 libcmocka-dev libinih-dev openssl \
	procps python3-aiosmtpd python3-pytest rsync util-linux xauth xvfb
DEB_PACKAGES := build-essential debhelper
VM_TEST_PACKAGES := cpio dnsmasq-base dosfstools e2fsprogs fdisk mtools ovmf qemu-system-x86 qemu-utils
LINT_PACKAGES := clang-format clang-tidy flake8 libcmocka-dev shellcheck

FOLDERS := builder cluster common discovery firstboot head launcher packaging providers system
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
PROGRAMS := cod cod-launch cod-image cod-firstboot cod-head cod-step cod-supervisor cod-vm cod-aws
main_of_cod := launcher/cli/main_cod.c
main_of_cod-launch := launcher/cli/main_launch.c
main_of_cod-aws := launcher/cli/main_cloud.c
main_of_cod-image := builder/main.c
main_of_cod-firstboot := firstboot/main.c
main_of_cod-head := head/main.c
main_of_cod-step := firstboot/step/main.c
main_of_cod-supervisor := providers/local/supervisor/main.c
main_of_cod-vm := providers/qemu/vm.c
# One program, which goes by its name.
LINKS := $(addprefix $(BUILD)/bin/,cod-azure cod-gcp cod-oci)
LIBRARY_SOURCES := $(filter-out packaging/% $(foreach program,$(PROGRAMS),$(main_of_$(program))),$(SOURCES))
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
SIM_SOURCES := $(wildcard tests/sim/*.c)
UNITS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

.PHONY: all units deps demo check test test-vm test-full full-machines full-clouds test-sanitized \
	conformance bench soak lint tidy format clean help
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS:%=$(BUILD)/bin/%) $(LINKS) $(BUILD)/share/cod/images ## Build the programs

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COD_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(HARDENING) $(SECTIONS) $(call flags_for,$<) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(COD_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(SANITIZERS) -MMD -MP -c -o $@ $<

$(BUILD)/%/libcod.a: $$(addprefix $(BUILD)/$$*/,$(LIBRARY_SOURCES:.c=.o))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/objects/$$(basename $$(main_of_$$*)).o $(BUILD)/objects/libcod.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(COD_LDFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LINKS): | $(BUILD)/bin/cod-aws
	@ln -sf cod-aws $@

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libcod.a
	@mkdir -p $(@D)
	@$(CC) $(SANITIZERS) $(COD_LDFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# Its models stand in for the parts of the library that call Slurm and the provider. PLANTED is a source with a fault.
SIM ?= $(BUILD)/sim
$(SIM): $(SIM_SOURCES:%.c=$(BUILD)/objects/%.o) $(PLANTED) $(BUILD)/objects/libcod.a
	@$(CC) $(COD_CPPFLAGS) $(CFLAGS) $(COD_LDFLAGS) $(LDFLAGS) -Wl,--wrap=cod_now_ms,--wrap=cod_log,--wrap=cod_sleep -o $@ $^ $(LIBS)

$(BUILD)/share/cod/images:
	@mkdir -p $(@D)
	@ln -sfnr images $@

units: $(UNITS) $(SIM)

deps: ## Install what building and running need
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES)

demo: deps ## Build, launch five nodes and run a job on them
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@scripts/demo $(BUILD)/bin

# How far clang's analyser follows the paths of one function. Its own default takes five times as long, so only
# `make test-full` goes that far.
ANALYZER_NODES ?= 20000
TIDY := $(BUILD)/tidy-$(ANALYZER_NODES)

include packaging/rules.mk
include tests/fuzz/fuzz.mk

# The results go to $(BUILD)/results. PYTEST_FLAGS picks tests, as in: make test PYTEST_FLAGS='-k scale'
pytest = COD_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(PYTEST_FLAGS) --junitxml=$(BUILD)/results/$(1).xml

# What needs no image and no cloud.
QUICK_TESTS := tests/unit tests/fuzz tests/lint tests/docs tests/sim/test_histories.py::test_a_short_run_holds
check: deps ## Run the quick tests, which need no image
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all units
	$(call pytest,check) $(QUICK_TESTS)

test: deps ## Run the unit, image and end-to-end tests
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all units
	@$(MAKE) --no-print-directory -k -j6 --output-sync=target $(TEST_LANES)

# The tests mostly wait, so these lanes run side by side, the longest first.
# Status 5 is that PYTEST_FLAGS left one of them no test.
TEST_LANES := test-local-first test-local-second test-clouds-booting test-clouds test-the-bill test-local-long \
	test-local-policy test-images
LOCAL_LONG := $(addprefix tests/e2e/,test_autoscaling.py test_job_audit.py test_examples.py test_users.py)
LOCAL_POLICY := $(patsubst %,tests/e2e/test_%.py,accounts directory health monitoring partitions projects roster usage)
LOCAL_FIRST := $(filter-out $(LOCAL_LONG) $(LOCAL_POLICY),$(wildcard tests/e2e/test_[a-k]*.py))
CLOUDS_BOOTING := $(addprefix tests/cloud/,test_cluster.py test_update_and_kept_home.py test_following_the_queue.py \
	test_selftest.py test_first_keys.py test_private_clusters.py)
THE_BILL := tests/cloud/test_the_bill.py
.PHONY: $(TEST_LANES)
test-local-long:
	$(call pytest,$@) $(LOCAL_LONG) || [ $$? = 5 ]
test-local-policy:
	$(call pytest,$@) $(LOCAL_POLICY) || [ $$? = 5 ]
test-local-first:
	$(call pytest,$@) $(LOCAL_FIRST) || [ $$? = 5 ]
test-local-second:
	$(call pytest,$@) tests/e2e $(addprefix --ignore=,$(LOCAL_LONG) $(LOCAL_POLICY) $(LOCAL_FIRST)) || [ $$? = 5 ]
test-clouds-booting:
	$(call pytest,$@) $(CLOUDS_BOOTING) || [ $$? = 5 ]
test-clouds:
	$(call pytest,$@) tests/cloud $(addprefix --ignore=,$(CLOUDS_BOOTING) $(THE_BILL)) || [ $$? = 5 ]
test-the-bill:
	$(call pytest,$@) $(THE_BILL) || [ $$? = 5 ]
test-images:
	$(call pytest,$@) tests/unit tests/fuzz tests/lint tests/docs tests/sim tests/image || [ $$? = 5 ]

test-vm: deps ## Boot the disks in QEMU
	@scripts/install-packages $(TEST_PACKAGES) $(VM_TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(MAKE) --no-print-directory -k -j2 --output-sync=target vm-cloud-boots vm-rest

# One lane's machines boot while the other's wait for a test's commands.
CLOUD_BOOTS := tests/vm/test_cloud_boots.py
.PHONY: vm-cloud-boots vm-rest
vm-cloud-boots:
	$(call pytest,$@) $(CLOUD_BOOTS) || [ $$? = 5 ]
vm-rest:
	$(call pytest,$@) tests/vm --ignore=$(CLOUD_BOOTS) || [ $$? = 5 ]

test-full: deps ## Run the slow rest
	@scripts/install-packages $(TEST_PACKAGES) $(VM_TEST_PACKAGES) $(DEB_PACKAGES) $(LINT_PACKAGES) lintian
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@COD_TEST_FULL=1 $(MAKE) --no-print-directory -k -j2 --output-sync=target full-machines full-clouds
	@$(MAKE) --no-print-directory -k -j4 --output-sync=target $(addprefix killed-updates-on-,aws azure gcp oci)
	@$(MAKE) --no-print-directory -k -j4 --output-sync=target $(addprefix killed-upgrades-on-,aws azure gcp oci local)
	@$(MAKE) --no-print-directory -k -j$(JOBS) tidy ANALYZER_NODES=225000

FULL_CLOUDS := tests/full/test_external_groups.py $(THE_BILL) tests/cloud/test_hardware.py \
	tests/cloud/test_oci_head.py tests/cloud/test_oci_home_stop_identity.py tests/cloud/test_passing_failures.py \
	tests/cloud/test_private_clusters.py
KILLED_UPDATES := tests/full/test_killed_updates.py
KILLED_UPGRADES := tests/full/test_killed_upgrades.py
AT_ANY_WRITE := test_a_second_run_finishes_an_upgrade_after_a_kill_or_a_fault_at_any_write
full-machines:
	$(call pytest,full-machines) tests/full $(CLOUD_BOOTS) $(addprefix --ignore=,$(FULL_CLOUDS) $(KILLED_UPDATES) $(KILLED_UPGRADES)) || [ $$? = 5 ]
full-clouds:
	$(call pytest,full-clouds) $(FULL_CLOUDS) || [ $$? = 5 ]
killed-updates-on-%:
	$(call pytest,$@) '$(KILLED_UPDATES)::test_a_second_run_finishes_an_update_killed_at_any_call[$*]' || [ $$? = 5 ]
killed-upgrades-on-local:
	$(call pytest,$@) $(KILLED_UPGRADES) -k 'not at_any_write' || [ $$? = 5 ]
killed-upgrades-on-%:
	$(call pytest,$@) $(foreach way,through back,'$(KILLED_UPGRADES)::$(AT_ANY_WRITE)[$(way)-$*]') || [ $$? = 5 ]

# The sanitizers' libraries are linked in, as the image has none.
test-sanitized: deps ## Run the end-to-end tests with every program under ASan and UBSan
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all BUILD=$(BUILD)/under-sanitizers HARDENING=-fPIE \
		CFLAGS='$(SANITIZERS)' LDFLAGS='-static-libasan -static-libubsan tests/harness/sanitizer_options.c'
	COD_BUILD=$(abspath $(BUILD))/under-sanitizers $(PYTHON) -m pytest $(PYTEST_FLAGS) tests/e2e

conformance: deps ## Check the clouds' requests and fakes against their vendors' own models and signers
	@scripts/install-packages $(TEST_PACKAGES)
	@for installer in tests/conformance/install-*; do $$installer $(abspath $(BUILD))/oracles || exit; done
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(call pytest,conformance) tests/conformance

bench: deps ## Time cod against baselines in one run
	@scripts/install-packages $(TEST_PACKAGES) $(VM_TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(call pytest,bench) -s tests/bench

soak: deps ## Churn a cluster for ten minutes, and audit its jobs twenty times under load
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(call pytest,soak) -s tests/soak

C_FILES = $(shell find $(FOLDERS) tests docs -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^\#(!/bin/(ba)?sh| shellcheck shell)' .ci debian docs/examples images packaging scripts \
	tests --exclude-dir=corpus --exclude='*.py' --exclude='*.pyc')

lint: ## Check formatting and the generated pages, and run the linters
	@scripts/install-packages $(BUILD_PACKAGES) $(LINT_PACKAGES)
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	@$(PYTHON) -m flake8 tests docs
	@$(PYTHON) tests/lint/structure.py
	@$(MAKE) --no-print-directory -k -j$(JOBS) reference-is-current tidy

tidy: $(patsubst %.c,$(TIDY)/%.ok,$(SOURCES) $(UNIT_SOURCES) $(SIM_SOURCES))

$(TIDY)/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(COD_CPPFLAGS) $(WARNINGS) -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) \
		2>$@.log || { cat $@.log; exit 1; }
	@touch $@

format: ## Format the C sources
	clang-format -i $(C_FILES)

clean: ## Remove the build folder
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile packaging/rules.mk tests/fuzz/fuzz.mk | expand -t 16

-include $(wildcard $(foreach kind,objects sanitized,$(patsubst %.c,$(BUILD)/$(kind)/%.d,$(SOURCES) $(UNIT_SOURCES) $(SIM_SOURCES))))
