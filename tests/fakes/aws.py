"""EC2, Auto Scaling, EBS direct and the price list, as far as cod uses them. Methods are named after the actions."""
import base64
import collections
import hashlib
import hmac
import ipaddress
import json
import re
import secrets
import time
import urllib.parse
import urllib.request
from xml.sax.saxutils import escape

from fakes.cloud import Fake, Refused, Reply

KEY_ID, SECRET = "AKIAFAKEFAKEFAKE0001", "fake/Secret+Key0000000000000000000000001"
BLOCK_SIZE = 512 << 10
WHEN = "2024-01-01T00:00:00.000Z"
VERSIONS = {"ec2": "2016-11-15", "autoscaling": "2011-01-01"}
AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8}/([^/]+)/([^/]+)/aws4_request), "
                           r"SignedHeaders=(\S+), Signature=(\w+)")
EBS_ACTIONS = {r"POST /snapshots": "StartSnapshot", r"PUT /snapshots/([\w-]+)/blocks/(\d+)": "PutSnapshotBlock",
               r"POST /snapshots/completion/([\w-]+)": "CompleteSnapshot"}
ALL_OUT = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
Type = collections.namedtuple("Type", "cpus memory gpus dollars zones architecture")
CATALOGUE = {"m6i.large": Type(2, 8192, 0, 0.096, "abc", "x86_64"),
             "c6i.xlarge": Type(4, 8192, 0, 0.17, "abc", "x86_64"),
             "g5.12xlarge": Type(48, 196608, 4, 5.672, "c", "x86_64"),
             "m7g.large": Type(2, 8192, 0, 0.0816, "abc", "arm64")}
Kind = collections.namedtuple("Kind", "prefix id set missing")
KINDS = {"vpc": Kind("vpc", "vpcId", "vpcSet", "InvalidVpcID.NotFound"),
         "subnet": Kind("subnet", "subnetId", "subnetSet", "InvalidSubnetID.NotFound"),
         "internet-gateway": Kind("igw", "internetGatewayId", "internetGatewaySet",
                                  "InvalidInternetGatewayID.NotFound"),
         "route-table": Kind("rtb", "routeTableId", "routeTableSet", "InvalidRouteTableID.NotFound"),
         "security-group": Kind("sg", "groupId", "securityGroupInfo", "InvalidGroup.NotFound"),
         "network-interface": Kind("eni", "networkInterfaceId", "networkInterfaceSet",
                                   "InvalidNetworkInterfaceID.NotFound"),
         "elastic-ip": Kind("eipalloc", "allocationId", "addressesSet", "InvalidAllocationID.NotFound"),
         "placement-group": Kind("pg", "groupId", "placementGroupSet", "InvalidPlacementGroup.Unknown"),
         "launch-template": Kind("lt", "launchTemplateId", "launchTemplates", "InvalidLaunchTemplateId.NotFound"),
         "instance": Kind("i", "instanceId", "reservationSet", "InvalidInstanceID.NotFound"),
         "image": Kind("ami", "imageId", "imagesSet", "InvalidAMIID.NotFound"),
         "snapshot": Kind("snap", "snapshotId", "snapshotSet", "InvalidSnapshot.NotFound"),
         "group": Kind("asg", "AutoScalingGroupARN", "AutoScalingGroups", "ValidationError")}
FAULTS = {"quota": (400, "VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit "
                                              "of 8 allows for the instance bucket"),
          "capacity": (500, "InsufficientInstanceCapacity", "We currently do not have sufficient capacity in the "
                                                            "Availability Zone you requested"),
          "throttling": (503, "RequestLimitExceeded", "Request limit exceeded."),
          "permission": (403, "UnauthorizedOperation", "You are not authorized to perform this operation."),
          "clock": (400, "RequestExpired", "Request has expired."),
          "credentials": (401, "AuthFailure", "AWS was not able to validate the provided access credentials"),
          "server": (500, "InternalError", "An internal error has occurred")}
FAULTS_BEYOND_EC2 = {"throttling": (400, "Throttling", "Rate exceeded"),
                     "permission": (403, "AccessDenied", "The user is not authorized to perform this"),
                     "credentials": (403, "SignatureDoesNotMatch", "The request signature does not match")}


class Error(Exception):
    def __init__(self, code, message, status=400):
        self.fault = status, code, message


def require(condition, code, message="The request is not valid"):
    if not condition:
        raise Error(code, message)


def parameters(request):
    """A form's dotted names as dictionaries and lists."""
    def listed(node):
        if not isinstance(node, dict):
            return node
        if list(node) == ["member"]:
            return listed(node["member"])
        if "1" in node:
            return [listed(node[str(number + 1)]) for number in range(len(node))]
        return {name: listed(child) for name, child in node.items()}

    tree = {}
    for name, value in urllib.parse.parse_qsl(request.body.decode(), keep_blank_values=True, strict_parsing=True):
        *path, last = name.split(".")
        node = tree
        for part in path:
            node = node.setdefault(part, {})
        node[last] = value
    return listed(tree)


def xml(value, item):
    if isinstance(value, dict):
        return "".join(f"<{name}>{xml(child, item)}</{name}>" for name, child in value.items() if child is not None)
    if isinstance(value, list):
        return "".join(f"\n <{item}>{xml(child, item)}</{item}>" for child in value)
    return json.dumps(value) if isinstance(value, bool) else escape(str(value))


def signature(secret, scope, method, path, headers, names, body):
    payload = headers.get("X-Amz-Content-SHA256") or hashlib.sha256(body).hexdigest()
    lines = "".join(f"{name}:{headers[name]}\n" for name in sorted(names))
    canonical = "\n".join([method, path, "", lines, ";".join(sorted(names)), payload])
    text = "\n".join(["AWS4-HMAC-SHA256", headers["X-Amz-Date"], scope, hashlib.sha256(canonical.encode()).hexdigest()])
    key = ("AWS4" + secret).encode()
    for part in (*scope.split("/"), text):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def tags_for(kind, asked):
    tags = {tag["Key"]: tag["Value"] for each in asked.get("TagSpecification", []) if each["ResourceType"] == kind
            for tag in each["Tag"]}
    require(not any(key.startswith("aws:") for key in tags), "InvalidParameterValue")
    return tags


def passes(filters, **facts):
    """`facts` has, for each filter that may be used, the values that match it."""
    return all({*each.get("Value", each.get("Values"))} & {*facts[each["Name"]]} for each in filters)


class Thing:
    """`shown` is what its description has, `asked` is what it was made from, and it keeps `uses` from deletion."""

    def __init__(self, kind, id, asked, tags, uses, shown):
        self.kind, self.id, self.asked, self.tags, self.uses = kind, id, asked, tags, list(uses)
        self.shown, self.foreign, self.listed, self.lingers = {KINDS[kind].id: id, **shown}, False, False, 0

    def describe(self):
        return {**self.shown, "tagSet": [{"key": key, "value": value} for key, value in self.tags.items()]}

    def passes(self, filters):
        facts = {"tag-key": self.tags, "image-id": [self.id], "vpc-id": [self.shown.get("vpcId")],
                 "association.main": ["true"], "instance-state-name": self.shown.get("instanceState", {}).values()}
        facts.update({each["Name"]: [self.tags.get(each["Name"][4:])] for each in filters
                      if each["Name"].startswith("tag:")})
        return passes(filters, **facts)


def describer(kind):
    return lambda self, asked: self.describe(kind, asked)


def deleter(kind, parameter):
    return lambda self, asked: self.delete(self.get(kind, asked[parameter]))


class Cloud(Fake):
    name = "aws"
    HOSTS = tuple(f"{service}.us-east-1.amazonaws.com" for service in ("ec2", "autoscaling", "ebs", "api.pricing"))
    TYPES = ("m6i.large", "c6i.xlarge")

    def __init__(self, *arguments):
        self.things, self.client_tokens = {}, {}
        self.keys = {KEY_ID: (SECRET, None)}  # each with its secret and its session token
        self.region = None  # of the request in hand
        super().__init__(*arguments)

    # What tests ask of it.

    def environment(self):
        return {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}

    def overrides(self):
        return {"AWS_ENDPOINT_URL": self.url}

    def cm_cod_line(self):
        return ["--aws-region", "us-east-1", "--aws-access-key-id", KEY_ID, "--aws-secret-key", SECRET], {}

    def secrets(self):
        return [secret for id, rest in self.keys.items() for secret in (id, *rest) if secret]

    def all(self, kind):
        return [thing for thing in self.things.values() if thing.kind == kind]

    def resources(self):
        with self.lock:
            finished = {each for id in self.images() for each in (self.things[id], *self.things[id].uses)}
            return [(thing.kind, thing.tags.get("cod-id")) for thing in self.things.values()
                    if not thing.foreign and thing not in finished and self.state(thing) != "terminated"]

    def images(self):
        return [image.id for image in self.all("image") if not image.foreign]

    def add_foreign(self, kind, uses=(), **shown):
        thing = self.add(kind, {}, uses, **shown)
        thing.foreign = True
        del self.unseen[thing.id], self.unseen[thing.id, "named"]
        return thing

    def add_image(self):
        return self.add_foreign("image", imageState="available", rootDeviceName="/dev/sda1").id

    def add_subnet(self):
        vpc = self.add_foreign("vpc", cidrBlock="10.77.0.0/16")
        self.add_foreign("internet-gateway", [vpc], attachmentSet=[{"vpcId": vpc.id}])
        return self.add_foreign("subnet", [vpc], vpcId=vpc.id, cidrBlock="10.77.0.0/16").id

    def resize_by_hand(self, size):
        [group] = self.all("group")
        body = urllib.parse.urlencode({"Action": "SetDesiredCapacity", "Version": VERSIONS["autoscaling"],
                                       "AutoScalingGroupName": group.name, "DesiredCapacity": size}).encode()
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{now[:8]}/us-east-1/autoscaling/aws4_request"
        headers = {"host": self.url.removeprefix("http://"), "x-amz-date": now}
        proof = signature(SECRET, scope, "POST", "/", {**headers, "X-Amz-Date": now}, headers, body)
        headers["Authorization"] = (f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders=host;x-amz-date, "
                                    f"Signature={proof}")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(self.url, body, headers), timeout=60).close()

    # The protocols.

    def service(self, request):
        match = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
        return match[4] if match else "ec2"

    def action(self, request):
        if request.path != "/":
            return next(name for route, name in EBS_ACTIONS.items()
                        if re.fullmatch(route, f"{request.method} {request.path}"))
        target = request.headers.get("X-Amz-Target")
        return target.removeprefix("AWSPriceListService.") if target else parameters(request)["Action"]

    def authenticate(self, request):
        match = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
        if not match or match[1] not in self.keys:
            raise Refused("credentials")
        key_id, scope, self.region, service, names, proof = match.groups()
        (secret, token), names = self.keys[key_id], names.split(";")
        must_sign = {"host", *(name.lower() for name in request.headers if name.lower().startswith("x-amz-"))}
        its_host = re.fullmatch(rf"[\d.:]+|(api\.)?{service}\.{self.region}\.amazonaws\.com", request.host)
        if (not its_host or must_sign - set(names) or request.headers.get("X-Amz-Security-Token") != token
                or proof != signature(secret, scope, request.method, request.path, request.headers, names,
                                      request.body)):
            raise Refused("credentials")

    def answer(self, request):
        self.authenticate(request)
        service, action = self.service(request), self.action(request)
        try:
            if service not in VERSIONS:
                return getattr(self, action)(request)
            asked = parameters(request)
            require(request.method == "POST" and asked["Version"] == VERSIONS[service], "NoSuchVersion")
            require(len(asked.get("ClientToken", "")) <= 64, "InvalidParameterValue")
            result = self.once(asked, lambda: getattr(self, action)(asked))
        except Error as error:
            return self.error(service, *error.fault)
        if service == "ec2":
            body = xml({"requestId": "1", **({"return": True} if result is None else result)}, "item")
        else:
            body = xml({f"{action}Result": result, "ResponseMetadata": {"RequestId": "1"}}, "member")
        return Reply(200, f'<?xml version="1.0" encoding="UTF-8"?>\n<{action}Response xmlns="http://{service}.'
                          f'amazonaws.com/doc/{VERSIONS[service]}/">{body}</{action}Response>',
                     {"Content-Type": "text/xml"})

    def once(self, asked, act):
        token = asked.get("ClientToken")
        if not token:
            return act()
        if token not in self.client_tokens:
            self.client_tokens[token] = asked, act()
        require(self.client_tokens[token][0] == asked, "IdempotentParameterMismatch")
        return self.client_tokens[token][1]

    def error(self, service, status, code, message):
        error = {"Code": code, "Message": message}
        if service == "ec2":
            return Reply(status, xml({"Response": {"Errors": {"Error": error}, "RequestID": "1"}}, ""))
        if service == "autoscaling":
            return Reply(status, xml({"ErrorResponse": {"Error": {"Type": "Sender", **error}, "RequestId": "1"}}, ""))
        if service == "ebs":
            return Reply(status, {"Message": message}, {"x-amzn-ErrorType": f"{code}:http://internal.amazon.com/"})
        return Reply(status, {"__type": f"com.amazonaws.pricing#{code}", "message": message})

    def refusal(self, kind, request):
        service = self.service(request)
        return self.error(service, *{**FAULTS, **(FAULTS_BEYOND_EC2 if service != "ec2" else {})}[kind])

    # What all kinds share.

    def add(self, kind, asked, uses=(), id=None, tags=None, **shown):
        id = id or f"{KINDS[kind].prefix}-0{secrets.token_hex(8)}"
        self.things[id] = Thing(kind, id, asked, tags or tags_for(kind, asked), uses, shown)
        self.hide(id)
        self.unseen[id, "named"] = 1
        return self.things[id]

    def get(self, kind, id):
        require(id in self.things and self.things[id].kind == kind, KINDS[kind].missing, f"{id} does not exist")
        return self.things[id]

    def get_new(self, kind, id):
        """The first call that names a new thing does not find it."""
        return self.get(kind, id if self.shows((id, "named")) else f"{id} ")

    def named(self, kind, name):
        return next((thing for thing in self.all(kind) if thing.name == name), None)

    def paged(self, key, items, asked, token_key="nextToken"):
        page, token = self.page(items, asked.get("NextToken"))
        return {key: page, token_key: token}

    def visible(self, kind, asked):
        """What a list shows is settled at its first page."""
        filters = asked.get("Filter", asked.get("Filters", []))
        found = [thing for thing in self.all(kind) if thing.passes(filters)]
        if "NextToken" not in asked:
            for thing in found:
                thing.listed = self.shows(thing.id)
        return [thing for thing in found if thing.listed]

    def describe(self, kind, asked):
        items = [thing.describe() for thing in self.visible(kind, asked)]
        unpaged = kind in ("elastic-ip", "placement-group")
        return {KINDS[kind].set: items} if unpaged else self.paged(KINDS[kind].set, items, asked)

    def delete(self, thing, code="DependencyViolation"):
        require(not any(thing in other.uses for other in self.things.values()), code, f"{thing.id} has dependencies")
        thing.lingers -= 1
        require(thing.lingers < 0, code, f"{thing.id} has dependencies")
        assert not thing.foreign, f"{thing.id} is not cod's to delete"
        del self.things[thing.id]

    def release(self, thing):
        for used in thing.uses:
            used.lingers = 2 * (used.kind in ("subnet", "network-interface", "placement-group", "snapshot"))
        thing.uses = []

    DescribeVpcs, DescribeInternetGateways = describer("vpc"), describer("internet-gateway")
    DescribeRouteTables, DescribeSecurityGroups = describer("route-table"), describer("security-group")
    DescribeNetworkInterfaces, DescribeAddresses = describer("network-interface"), describer("elastic-ip")
    DescribePlacementGroups, DescribeLaunchTemplates = describer("placement-group"), describer("launch-template")
    DeleteSubnet, DeleteSecurityGroup = deleter("subnet", "SubnetId"), deleter("security-group", "GroupId")
    DeleteLaunchTemplate = deleter("launch-template", "LaunchTemplateId")

    # Networks.

    def CreateVpc(self, asked):
        require(16 <= ipaddress.ip_network(asked["CidrBlock"]).prefixlen <= 28, "InvalidVpc.Range")
        vpc = self.add("vpc", asked, cidrBlock=asked["CidrBlock"], state="available")
        vpc.table = self.add("route-table", {}, vpcId=vpc.id, routeSet=[])
        vpc.table.foreign = True  # it comes and goes with the network
        return {"vpc": vpc.describe()}

    def DeleteVpc(self, asked):
        vpc = self.get("vpc", asked["VpcId"])
        self.delete(vpc)
        del self.things[vpc.table.id]

    def CreateSubnet(self, asked):
        vpc = self.get_new("vpc", asked["VpcId"])
        require(not any(vpc in subnet.uses for subnet in self.all("subnet")), "InvalidSubnet.Conflict")
        require(asked["AvailabilityZone"][:-1] == self.region, "InvalidParameterValue")
        return {"subnet": self.add("subnet", asked, [vpc], vpcId=vpc.id, cidrBlock=asked["CidrBlock"],
                                   availabilityZone=asked["AvailabilityZone"]).describe()}

    def DescribeSubnets(self, asked):
        if "SubnetId" in asked:
            return {"subnetSet": [self.get("subnet", id).describe() for id in asked["SubnetId"]]}
        return self.describe("subnet", asked)

    def CreateInternetGateway(self, asked):
        return {"internetGateway": self.add("internet-gateway", asked, attachmentSet=[]).describe()}

    def AttachInternetGateway(self, asked):
        gateway, vpc = self.get_new("internet-gateway", asked["InternetGatewayId"]), self.get("vpc", asked["VpcId"])
        require(not gateway.uses, "Resource.AlreadyAssociated")
        gateway.uses, gateway.shown["attachmentSet"] = [vpc], [{"vpcId": vpc.id}]

    def DetachInternetGateway(self, asked):
        gateway, vpc = self.get("internet-gateway", asked["InternetGatewayId"]), self.get("vpc", asked["VpcId"])
        require(gateway.uses == [vpc], "Gateway.NotAttached")
        require(not any(getattr(address, "vpc", None) is vpc for address in self.all("elastic-ip")),
                "DependencyViolation", "The network has some mapped public addresses")
        gateway.uses, gateway.shown["attachmentSet"] = [], []

    def DeleteInternetGateway(self, asked):
        gateway = self.get("internet-gateway", asked["InternetGatewayId"])
        require(not gateway.uses, "DependencyViolation")
        self.delete(gateway)

    def CreateRoute(self, asked):
        table = self.get("route-table", asked["RouteTableId"])
        require(self.get("internet-gateway", asked["GatewayId"]).uses, "InvalidParameterValue")
        require(not table.shown["routeSet"], "RouteAlreadyExists")
        table.shown["routeSet"] = [{"destinationCidrBlock": asked["DestinationCidrBlock"],
                                    "gatewayId": asked["GatewayId"]}]

    def CreateSecurityGroup(self, asked):
        vpc = self.get("vpc", asked["VpcId"])
        require(not self.named("security-group", asked["GroupName"]), "InvalidGroup.Duplicate")
        group = self.add("security-group", asked, [vpc], groupName=asked["GroupName"], vpcId=vpc.id)
        group.name, group.ingress, group.egress = asked["GroupName"], [], [ALL_OUT]
        return {"groupId": group.id}

    def authorise(self, rules, asked):
        require(not any(rule in rules for rule in asked["IpPermissions"]), "InvalidPermission.Duplicate")
        rules += asked["IpPermissions"]

    def AuthorizeSecurityGroupIngress(self, asked):
        self.authorise(self.get_new("security-group", asked["GroupId"]).ingress, asked)

    def AuthorizeSecurityGroupEgress(self, asked):
        self.authorise(self.get("security-group", asked["GroupId"]).egress, asked)

    def RevokeSecurityGroupEgress(self, asked):
        rules = self.get("security-group", asked["GroupId"]).egress
        for rule in asked["IpPermissions"]:
            require(rule in rules, "InvalidPermission.NotFound")
            rules.remove(rule)

    def network_of(self, subnet_id, firewall_ids):
        uses = [self.get("subnet", subnet_id), *(self.get("security-group", id) for id in firewall_ids)]
        require(len({thing.shown["vpcId"] for thing in uses}) == 1, "InvalidParameter", "They are of other networks")
        return uses

    def CreateNetworkInterface(self, asked):
        uses = self.network_of(asked["SubnetId"], asked["SecurityGroupId"])
        address = asked.get("PrivateIpAddress") or next(self.addresses)
        return {"networkInterface": self.add("network-interface", asked, uses, privateIpAddress=address).describe()}

    def DeleteNetworkInterface(self, asked):
        self.delete(self.get("network-interface", asked["NetworkInterfaceId"]), "InvalidNetworkInterface.InUse")

    def AllocateAddress(self, asked):
        return dict(self.add("elastic-ip", asked, publicIp=next(self.public_addresses), domain=asked["Domain"]).shown)

    def AssociateAddress(self, asked):
        address = self.get_new("elastic-ip", asked["AllocationId"])
        interface = self.get("network-interface", asked["NetworkInterfaceId"])
        [vpc] = interface.uses[0].uses
        require(any(vpc in gateway.uses for gateway in self.all("internet-gateway")), "Gateway.NotAttached")
        address.uses, address.vpc, address.shown["associationId"] = [interface], vpc, f"eipassoc-{secrets.token_hex(8)}"
        return {"associationId": address.shown["associationId"]}

    def DisassociateAddress(self, asked):
        found = [each for each in self.all("elastic-ip") if each.shown.get("associationId") == asked["AssociationId"]]
        require(found, "InvalidAssociationID.NotFound")
        found[0].uses, found[0].vpc, found[0].shown["associationId"] = [], None, None

    def ReleaseAddress(self, asked):
        address = self.get("elastic-ip", asked["AllocationId"])
        require(not address.uses, "InvalidIPAddress.InUse")
        self.delete(address)

    def CreatePlacementGroup(self, asked):
        require(not self.named("placement-group", asked["GroupName"]), "InvalidPlacementGroup.Duplicate")
        group = self.add("placement-group", asked, groupName=asked["GroupName"], strategy=asked["Strategy"])
        group.name = asked["GroupName"]
        return {"placementGroup": group.describe()}

    def DeletePlacementGroup(self, asked):
        require(group := self.named("placement-group", asked["GroupName"]), "InvalidPlacementGroup.Unknown")
        self.delete(group, "InvalidPlacementGroup.InUse")

    # Instances.

    def state(self, thing):
        return thing.shown.get("instanceState", {}).get("name")

    def enter(self, instance, state):
        instance.shown["instanceState"] = {"name": state}

    def check_machine(self, data):
        image = self.get("image", data["ImageId"])
        require(image.shown["imageState"] == "available", "InvalidAMIID.Unavailable")
        require(data["InstanceType"] in CATALOGUE, "InvalidParameterValue")
        require(len(base64.b64decode(data["UserData"], validate=True)) <= 16384, "InvalidUserData.Malformed")
        assert [disk["DeviceName"] for disk in data["BlockDeviceMapping"]] == [image.shown["rootDeviceName"]]
        require(data["MetadataOptions"]["HttpTokens"] == "required", "UnauthorizedOperation", "IMDSv1 is forbidden")

    def launch(self, data, tags, uses, **addresses):
        shown = tags if data["MetadataOptions"].get("InstanceMetadataTags") == "enabled" else {}
        machine = self.new_machine(data["InstanceType"], base64.b64decode(data["UserData"]), tags=shown, **addresses)
        instance = self.add("instance", data, uses, machine.id, tags, instanceType=machine.type,
                            privateIpAddress=machine.address, ipAddress=machine.public_address,
                            instanceState={"name": "pending"})
        instance.machine, instance.group = machine, None
        return instance

    def RunInstances(self, asked):
        self.check_machine(asked)
        require(asked["MinCount"] == asked["MaxCount"] == "1", "InvalidParameterCombination")
        interface = self.get("network-interface", asked["NetworkInterface"][0]["NetworkInterfaceId"])
        require(not any(interface in each.uses for each in self.all("instance")), "InvalidNetworkInterface.InUse")
        public = next((each.shown["publicIp"] for each in self.all("elastic-ip") if interface in each.uses), None)
        instance = self.launch(asked, tags_for("instance", asked), [interface],
                               address=interface.shown["privateIpAddress"], public_address=public)
        return {"reservationId": "r-1", "instancesSet": [instance.describe()]}

    def DescribeInstances(self, asked):
        """Each whole list moves what is under way one state on."""
        for instance in self.all("instance"):
            if self.state(instance) == "running" and not instance.machine.running:
                self.enter(instance, "stopped")
        found = self.visible("instance", asked)
        page = self.paged("reservationSet", [{"instancesSet": [each.describe()]} for each in found], asked)
        for instance in [] if page["nextToken"] else found:
            if self.state(instance) == "shutting-down":
                self.release(instance)
            onward = {"pending": "running", "stopping": "stopped", "shutting-down": "terminated"}
            self.enter(instance, onward.get(self.state(instance), self.state(instance)))
        return page

    def terminate(self, instance):
        if self.state(instance) not in ("shutting-down", "terminated"):
            instance.machine.remove()
            instance.group = None
            self.enter(instance, "shutting-down")

    def TerminateInstances(self, asked):
        for instance in [self.get("instance", id) for id in asked["InstanceId"]]:
            group = instance.group
            self.terminate(instance)
            if group:
                self.reconcile(group)
        return {}

    def StopInstances(self, asked):
        for instance in [self.get("instance", id) for id in asked["InstanceId"]]:
            require(self.state(instance) in ("running", "stopping", "stopped"), "IncorrectInstanceState")
            instance.machine.stop()
            self.enter(instance, "stopping")
        return {}

    def StartInstances(self, asked):
        for instance in [self.get("instance", id) for id in asked["InstanceId"]]:
            require(self.state(instance) in ("stopped", "pending", "running"), "IncorrectInstanceState")
            instance.machine.start()
            self.enter(instance, "pending")
        return {}

    def GetConsoleOutput(self, asked):
        text = self.get("instance", asked["InstanceId"]).machine.console()
        return {"instanceId": asked["InstanceId"], "output": base64.b64encode(text.encode()[-65536:]).decode()}

    # Launch templates and groups.

    def CreateLaunchTemplate(self, asked):
        name = asked["LaunchTemplateName"]
        require(not self.named("launch-template", name), "InvalidLaunchTemplateName.AlreadyExistsException")
        self.check_machine(asked["LaunchTemplateData"])
        template = self.add("launch-template", asked, launchTemplateName=name)
        template.name, template.versions = name, [asked["LaunchTemplateData"]]
        return {"launchTemplate": template.describe()}

    def template(self, asked):
        found = self.named("launch-template", asked["LaunchTemplateName"])
        require(found, "InvalidLaunchTemplateName.NotFoundException")
        return found

    def DescribeLaunchTemplateVersions(self, asked):
        assert asked["LaunchTemplateVersion"] == ["$Latest"]
        versions = self.template(asked).versions
        return {"launchTemplateVersionSet": [{"versionNumber": len(versions),
                                              "launchTemplateData": {"instanceType": versions[-1]["InstanceType"]}}]}

    def CreateLaunchTemplateVersion(self, asked):
        versions = self.template(asked).versions
        versions.append({**versions[int(asked["SourceVersion"]) - 1], **asked["LaunchTemplateData"]})
        return {"launchTemplateVersion": {"versionNumber": len(versions)}}

    def CreateAutoScalingGroup(self, asked):
        require(not self.named("group", asked["AutoScalingGroupName"]), "AlreadyExists")
        template = self.named("launch-template", asked["LaunchTemplate"]["LaunchTemplateName"])
        require(template and self.shows((template.id, "named")), "ValidationError", "The template does not exist")
        group = self.add("group", asked, tags={tag["Key"]: tag["Value"] for tag in asked["Tags"]})
        group.name, group.template = asked["AutoScalingGroupName"], template
        group.activities, group.deleting = [], False
        self.resize(group, int(asked["DesiredCapacity"]))

    def group(self, asked):
        found = self.named("group", asked["AutoScalingGroupName"])
        require(found, "ValidationError", "AutoScalingGroup name not found")
        return found

    def members(self, group):
        return [instance for instance in self.all("instance") if instance.group is group]

    def resize(self, group, size):
        require(int(group.asked["MinSize"]) <= size <= int(group.asked["MaxSize"]), "ValidationError")
        group.size = size
        self.reconcile(group)

    def note(self, group, status, message=None):
        group.activities.insert(0, {"ActivityId": secrets.token_hex(8), "AutoScalingGroupName": group.name,
                                    "Cause": "A change of size", "StartTime": WHEN, "StatusCode": status,
                                    "StatusMessage": message})
        return group.activities[0]

    def reconcile(self, group):
        """It shrinks from the oldest, whatever they are doing. A launch that fails shows only as an activity."""
        while len(self.members(group)) > group.size:
            self.terminate(self.members(group)[0])
        data = group.template.versions[-1 if group.asked["LaunchTemplate"].get("Version") == "$Latest" else 0]
        tags = {tag["Key"]: tag["Value"] for tag in group.asked["Tags"] if tag["PropagateAtLaunch"] == "true"}
        while len(self.members(group)) < group.size:
            uses = self.network_of(group.asked["VPCZoneIdentifier"], data["NetworkInterface"][0]["SecurityGroupId"])
            if "PlacementGroup" in group.asked:
                uses.append(self.named("placement-group", group.asked["PlacementGroup"]))
            try:
                self.launch(data, {**tags, "aws:autoscaling:groupName": group.name}, uses).group = group
            except Refused as refused:
                self.note(group, "Failed", f"{FAULTS[refused.reply][2]}. Launching EC2 instance failed.")
                return
            self.note(group, "Successful")

    def DescribeAutoScalingGroups(self, asked):
        found = self.visible("group", asked)
        page = self.paged("AutoScalingGroups", [
            {"AutoScalingGroupName": group.name, "MinSize": group.asked["MinSize"], "MaxSize": group.asked["MaxSize"],
             "DesiredCapacity": group.size, "Status": "Delete in progress" if group.deleting else None,
             "Tags": [{"Key": key, "Value": value} for key, value in group.tags.items()],
             "Instances": [{"InstanceId": each.id, "LifecycleState": "InService"} for each in self.members(group)]}
            for group in found], asked, "NextToken")
        for group in found:
            if group.deleting and not page["NextToken"]:
                self.delete(group)
        return page

    def DescribeScalingActivities(self, asked):
        return self.paged("Activities", self.group(asked).activities, asked, "NextToken")

    def SetDesiredCapacity(self, asked):
        self.resize(self.group(asked), int(asked["DesiredCapacity"]))

    def TerminateInstanceInAutoScalingGroup(self, asked):
        group = getattr(self.things.get(asked["InstanceId"]), "group", None)
        require(group, "ValidationError", "Instance Id not found - No managed instance found")
        self.terminate(self.things[asked["InstanceId"]])
        self.resize(group, group.size - (asked["ShouldDecrementDesiredCapacity"] == "true"))
        return {"Activity": self.note(group, "InProgress")}

    def DeleteAutoScalingGroup(self, asked):
        group = self.group(asked)
        require(asked.get("ForceDelete") == "true" or not self.members(group), "ResourceInUse")
        group.deleting = True
        self.resize(group, 0)

    # Types and prices.

    def DescribeInstanceTypes(self, asked):
        return self.paged("instanceTypeSet", [
            {"instanceType": name, "vCpuInfo": {"defaultVCpus": each.cpus}, "memoryInfo": {"sizeInMiB": each.memory},
             "gpuInfo": {"gpus": [{"name": "A10G", "count": each.gpus}]} if each.gpus else None}
            for name, each in CATALOGUE.items()
            if passes(asked["Filter"], **{"instance-type": [name],
                                          "processor-info.supported-architecture": [each.architecture]})], asked)

    def DescribeInstanceTypeOfferings(self, asked):
        return self.paged("instanceTypeOfferingSet", [
            {"instanceType": name, "locationType": asked["LocationType"], "location": self.region + zone}
            for name, each in CATALOGUE.items() for zone in reversed(each.zones)
            if passes(asked["Filter"], **{"instance-type": [name]})], asked)

    def GetProducts(self, request):
        require(request.headers["Content-Type"] == "application/x-amz-json-1.1", "UnknownOperationException")
        terms = {each["Field"]: each["Value"] for each in json.loads(request.body)["Filters"]}
        price = {"unit": "Hrs", "pricePerUnit": {"USD": f"{CATALOGUE[terms['instanceType']].dollars:.10f}"}}
        product = {"terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": price}}}}}
        return Reply(200, {"FormatVersion": "aws_v1", "PriceList": [json.dumps(product)]})

    # Images.

    def StartSnapshot(self, request):
        asked = json.loads(request.body)

        def start():
            tags = {tag["Key"]: tag["Value"] for tag in asked["Tags"]}
            snapshot = self.add("snapshot", asked, tags=tags, status="pending")
            snapshot.blocks, snapshot.sealed = {}, False
            return Reply(201, {"SnapshotId": snapshot.id, "BlockSize": BLOCK_SIZE, "Status": "pending"})
        return self.once(asked, start)

    def PutSnapshotBlock(self, request):
        _, _, id, _, index = request.path.split("/")
        snapshot, checksum = self.get("snapshot", id), base64.b64encode(hashlib.sha256(request.body).digest()).decode()
        require(not snapshot.sealed and len(request.body) == int(request.headers["x-amz-Data-Length"]) == BLOCK_SIZE
                and int(index) * BLOCK_SIZE < snapshot.asked["VolumeSize"] << 30
                and request.headers["x-amz-Checksum"] == checksum, "ValidationException")
        assert request.body != bytes(BLOCK_SIZE), "an empty block was sent"
        snapshot.blocks[int(index)] = checksum
        return Reply(201, {}, {"x-amz-Checksum": checksum, "x-amz-Checksum-Algorithm": "SHA256"})

    def CompleteSnapshot(self, request):
        snapshot = self.get("snapshot", request.path.split("/")[-1])
        require(int(request.headers["x-amz-ChangedBlocksCount"]) == len(snapshot.blocks), "ValidationException")
        snapshot.sealed = True
        return Reply(202, {"Status": "pending"})

    def DescribeSnapshots(self, asked):
        page = self.describe("snapshot", asked)
        for snapshot in self.all("snapshot"):
            if snapshot.sealed and snapshot.listed:
                snapshot.shown["status"] = "completed"
        return page

    def DeleteSnapshot(self, asked):
        self.delete(self.get("snapshot", asked["SnapshotId"]), "InvalidSnapshot.InUse")

    def RegisterImage(self, asked):
        [disk] = asked["BlockDeviceMapping"]
        snapshot = self.get("snapshot", disk["Ebs"]["SnapshotId"])
        require(snapshot.shown["status"] == "completed", "IncorrectState")
        require(re.fullmatch(r"[\w()./-]{3,128}", asked["Name"]), "InvalidAMIName.Malformed")
        require(all(each.shown.get("name") != asked["Name"] for each in self.all("image")), "InvalidAMIName.Duplicate")
        assert (asked["Architecture"], asked["VirtualizationType"], asked["EnaSupport"]) == ("x86_64", "hvm", "true")
        mapping = [{"deviceName": disk["DeviceName"], "ebs": {"snapshotId": snapshot.id}}]
        return {"imageId": self.add("image", asked, [snapshot], name=asked["Name"], imageState="pending",
                                    rootDeviceName=asked["RootDeviceName"], blockDeviceMapping=mapping).id}

    def DescribeImages(self, asked):
        page = self.describe("image", asked)
        for image in page["imagesSet"]:
            self.things[image["imageId"]].shown["imageState"] = "available"
        return page

    def DeregisterImage(self, asked):
        image = self.get("image", asked["ImageId"])
        self.release(image)
        self.delete(image)
        return {}
