"""A request for machines that comes to nothing is taken back, or the cloud would start them when nobody expects it."""
from harness.clouds import each_cloud, launch_words


def silence_aws(fake):
    note = fake.note
    fake.note = lambda group, status, message=None: note(group, "InProgress" if status == "Failed" else status)


def silence_azure(fake):
    begin = fake.begin

    def begin_without_end(request, *arguments, **options):
        [scale_set] = fake.all("virtualMachineScaleSets")
        if request.method == "PATCH" and any(not machine for _, machine in fake.members[scale_set["id"]].values()):
            options["polls"] = 10 ** 6
        return begin(request, *arguments, **options)
    fake.begin = begin_without_end


def silence_gcp(fake):
    list_members = fake.list_members

    def list_without_errors(request, path):
        page = list_members(request, path)
        for member in page.get("managedInstances", []):
            member.pop("lastAttempt", None)
        return page
    fake.list_members = list_without_errors


def silence_oci(fake):
    add_work = fake.add_work

    def add_work_without_errors(*arguments):
        add_work(*arguments)
        for _, _, errors in fake.work.values():
            errors.clear()
    fake.add_work = add_work_without_errors


# After these, a cloud that has no machine to give never says so.
SILENCERS = {"aws": silence_aws, "azure": silence_azure, "gcp": silence_gcp, "oci": silence_oci}
SIZES_ASKED = {
    "aws": lambda fake: [group.size for group in fake.all("group")],
    "azure": lambda fake: [each["sku"]["capacity"] for each in fake.all("virtualMachineScaleSets")],
    "gcp": lambda fake: [len(members) for members in fake.members.values()],
    "oci": lambda fake: [pool.view["size"] for pool in fake.all("instancePools")],
}


@each_cloud
def test_a_grow_that_times_out_is_withdrawn(cloud):
    fake, cod, image = cloud
    cod.run("cod-launch", *launch_words(fake, image, nodes=2))
    fake.settle()
    before, sizes = list(fake.machines), []
    fake.sold_out.add(fake.TYPES[0])
    SILENCERS[fake.name](fake)
    fake.afterwards = lambda number, action: sizes.extend(SIZES_ASKED[fake.name](fake))

    said = cod.run("cod", "scale", "lab", 5, "--no-wait", env={"COD_GROW_TIMEOUT_MS": "300"}, status=1).stderr

    assert "gave up waiting" in said and "still" not in said
    assert max(sizes) == 5 and SIZES_ASKED[fake.name](fake) == [2]
    assert fake.machines == before
