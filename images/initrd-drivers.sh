#!/bin/sh
# An initramfs-tools hook. One initrd serves every provider, and udev loads from it only what the machine has.
[ "${1:-}" != prereqs ] || exit 0
# shellcheck source=/dev/null
. /usr/share/initramfs-tools/hook-functions

# Any provider. Debian's cloud kernel has some of these built in; its other kernels do not.
manual_add_modules ext4 nvme sd_mod
# AWS, and its older types on Xen
manual_add_modules ena xen-blkfront xen-netfront
# Azure
manual_add_modules hv_vmbus hv_storvsc hv_netvsc pci-hyperv
# GCP, OCI and QEMU, and the emulated disks of the last two
manual_add_modules virtio_pci virtio_blk virtio_scsi virtio_net gve ahci ata_piix
