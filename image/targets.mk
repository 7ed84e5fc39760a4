# The appliance. These need root, on Debian 12 or later: see docs/appliance.md.
.PHONY: image bundle sources boot-test image-packages slot

image: slot
	image/card.sh

bundle: slot
	image/bundle.sh

sources:
	image/sources.sh

boot-test: .venv/.dev image-packages
	$(BIN)/python -m image.boot_test

slot: build/image/base.tar
	image/slot.sh

build/image/base.tar: image/base.sh image/packages | image-packages
	image/base.sh

image-packages:
	.ci/install $$(sed 's/#.*//' image/build-packages)
