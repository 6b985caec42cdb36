#include "builder/grub.h"

#include "builder/disk.h"

#include <endian.h>

#define LOADER "loader"
#define BOOT_SECTOR COD_BUILD_ROOT "/usr/lib/grub/i386-pc/boot.img"
/* From GRUB's include/grub/i386/pc/boot.h. */
#define BOOT_CODE_SIZE 440
#define BOOT_NEXT_SECTOR_AT 0x5c
#define BOOT_DRIVE_CHECK_AT 0x66
#define CORE_NEXT_SECTOR_AT 0x1f4

static bool make_loader(const struct cod_build_root *root, const char *platform, const char *const *own_modules,
                        const struct cod_grub_places *places, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "grub-mkimage", "--format", platform, "--output", LOADER);
	/* With no drive named, it is the one that the firmware started from. */
	cod_strings_addf(&argv, "--prefix=(,gpt%d)/boot/cod", places->root_partition);
	cod_strings_add(&argv, "part_gpt", "ext2", "normal", "configfile", "probe", "test", "linux", "boot");
	cod_strings_extend(&argv, own_modules);
	return cod_build_root_run(root, cod_strings_argv(&argv), 0, err);
}

static bool point_at(const char *disk, int64_t field, int64_t target, struct cod_error *err)
{
	uint64_t sector = htole64((uint64_t)target / COD_SECTOR);
	return cod_build_root_write_at(disk, field, &sector, sizeof(sector), err);
}

/* The boot sector loads the core's first sector, which loads the rest. */
static bool install_for_bios(const struct cod_build_root *root, const char *disk, const struct cod_grub_places *places,
                             struct cod_error *err)
{
	if (!make_loader(root, "i386-pc", COD_ARGV("biosdisk", "serial"), places, err))
		return false;

	cod_cleanup(cod_bytes_free) struct cod_bytes core = { 0 };
	if (!cod_file_read(LOADER, (size_t)(places->esp - places->bios), &core, err))
		return false;

	cod_cleanup(cod_bytes_free) struct cod_bytes boot = { 0 };
	if (!cod_file_read(BOOT_SECTOR, COD_SECTOR, &boot, err))
		return false;
	if (boot.size != COD_SECTOR)
		return cod_fail(err, COD_ERROR_MALFORMED, "the image's GRUB is damaged; build it again with --fresh");

	/* As grub-install does on a hard disk, this puts in two no-ops, which let GRUB correct a BIOS that passes the
	 * wrong drive. */
	memset(boot.data + BOOT_DRIVE_CHECK_AT, 0x90, 2);
	if (!cod_build_root_write_at(disk, 0, boot.data, BOOT_CODE_SIZE, err))
		return false;
	if (!point_at(disk, BOOT_NEXT_SECTOR_AT, places->bios, err))
		return false;

	if (!cod_build_root_write_at(disk, places->bios, core.data, core.size, err))
		return false;
	return point_at(disk, places->bios + CORE_NEXT_SECTOR_AT, places->bios + COD_SECTOR, err);
}

/* The loader gets the name that firmware tries when it has no boot entry, as on a new machine. */
static bool install_for_uefi(const struct cod_build_root *root, const char *disk, const struct cod_grub_places *places,
                             struct cod_error *err)
{
	if (!make_loader(root, "x86_64-efi", COD_ARGV("efi_gop"), places, err))
		return false;

	cod_autofree char *esp = cod_format("%s@@%lld", disk, (long long)places->esp);
	cod_autofree char *start = cod_format("%lld", (long long)places->esp / COD_SECTOR);
	cod_autofree char *sectors = cod_format("%lld", (long long)COD_GRUB_ESP_SIZE / COD_SECTOR);
	cod_autofree char *serial = cod_format("%.8s", cod_build_root_uuid(root, "fat").text);
	if (!cod_tool(root, err, "mformat", "-i", esp, "-T", sectors, "-H", start, "-h", "64", "-s", "32", "-c", "4",
	              "-N", serial, "-v", "ESP", "::"))
		return false;

	if (!cod_tool(root, err, "mmd", "-i", esp, "::EFI", "::EFI/BOOT"))
		return false;
	return cod_tool(root, err, "mcopy", "-i", esp, LOADER, "::EFI/BOOT/BOOTX64.EFI");
}

bool cod_grub_install(const struct cod_build_root *root, const char *disk, const struct cod_grub_places *places,
                      struct cod_error *err)
{
	if (!install_for_bios(root, disk, places, err))
		return false;
	return install_for_uefi(root, disk, places, err);
}
