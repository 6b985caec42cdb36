"""Plain Debian 13 machines in QEMU. Unlike those of workstations.py, each has a kernel, for NFS and cgroups."""
import hashlib
import shutil

from harness import seal, vm, workstations
from harness.cod import BUILD, CACHE, until

PACKAGES = [*(name for name in workstations.PACKAGES if not name.startswith(("avahi", "slurmdbd", "mariadb"))),
            "libavahi-core7", "linux-image-cloud-amd64", "udev", "libpam-systemd", "openssh-server",
            "nfs-kernel-server", "nfs-common"]
NETWORK = "[Match]\nName=en*\n[Network]\nDHCP=ipv4\n"


def fetch():
    tarball = CACHE / f"virtual-workstation-{hashlib.sha256(str(PACKAGES).encode()).hexdigest()[:12]}.tar"
    if not tarball.exists():
        draft = tarball.with_suffix(".new")
        draft.write_bytes(b"")
        done = seal.fetch_outside(["mmdebstrap", "--variant=apt", "--format=tar", "--include=" + ",".join(PACKAGES),
                                   "trixie", draft])
        assert done.returncode == 0, done.stderr
        draft.rename(tarball)
    return tarball


class Room:
    """The machines boot one disk, on which root logs in by SSH and cod's programs are installed."""

    def __init__(self, lab):
        self.lab, self.root, self.key = lab, lab.folder / "root", lab.folder / "key"
        self.disk = lab.folder / "debian.raw"
        self.root.mkdir()
        vm.run("tar", "-C", self.root, "--numeric-owner", "--exclude=./dev/*", "-xpf", fetch())
        vm.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        vm.run("install", "-D", "-m", "600", self.key.with_suffix(".pub"), self.root / "root/.ssh/authorized_keys")
        for program in ("cod-firstboot", "cod-head"):
            shutil.copy(BUILD / "bin" / program, self.root / "usr/sbin")
        (self.root / "etc/systemd/network/lan.network").write_text(NETWORK)
        (self.root / "etc/systemd/system/multi-user.target.wants/systemd-networkd.service").symlink_to(
            "/usr/lib/systemd/system/systemd-networkd.service")
        (self.root / "etc/resolv.conf").write_text("")
        (self.root / "etc/hostname").unlink()
        vm.run("mkfs.ext4", "-q", "-d", self.root, self.disk, "8G")

    def switch_on(self, name, number):
        instance = self.lab.service.add("aws", vm.address_of(number), network=vm.NETWORK)
        instance.smbios_arguments = lambda: []
        disk = self.lab.folder / f"{name}.qcow2"
        vm.run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", self.disk, disk)
        [kernel], [initrd] = self.root.glob("boot/vmlinuz-*"), self.root.glob("boot/initrd.img-*")
        self.lab.power_on(instance, disk, ["-smp", "2", "-device", "virtio-blk-pci,drive=root", "-kernel", kernel,
                                           "-initrd", initrd, "-append",
                                           f"root=/dev/vda rw console=ttyS0 systemd.hostname={name}"])
        return self.lab.ssh("root", instance.address, self.key)


def await_boot(shell, unlike=""):
    """Returns the boot's id, once that is not `unlike`."""
    def boot_id():
        found = shell("cat /proc/sys/kernel/random/boot_id", status=None)
        return found != unlike and found
    found = until(boot_id, vm.BOOT_TIMEOUT, 5)
    shell("systemctl is-system-running --wait", status=None)
    return found
