"""cod's requests and the fake's replies, against botocore's service models, serializers, signer and parsers."""
import functools
import json
import re
import urllib.parse
from xml.etree import ElementTree

import pytest

from fakes import aws
from fakes.aws_wire import DRY_RUN
from harness import clouds, ec2, manual
from harness.cod import Cod
from harness.ec2 import botocore
from harness.steps import edit_spec, rerun_steps

CLOUD = "aws"
SCALARS = {"integer": int, "long": int, "boolean": {"true": True, "false": False}.__getitem__}


@pytest.fixture(scope="module")
def toured(toured, module_scratch):
    """Adds the calls of an autoscaled cluster, of its head, of changes, of a backup, a kept home and privacy."""
    fake, cod = toured, Cod(module_scratch / "autoscaled")
    cod.env = {**fake.environment(), "COD_HOME": str(cod.home), "COD_POLL_MS": "4", "HOME": str(module_scratch),
               "PATH": str(module_scratch / "bin")}
    cod.run("cod-launch", *clouds.launch_words(fake, fake.add_image(), "--max-nodes", 4, "--spot", "--tag", "team=hpc",
                                               "--node-type", ",".join(fake.TYPES)))
    clouds.rotate_token(fake, cod)
    with ec2.on_head(fake, cod) as call:
        call("grow", "compute", 3)
        call("remove", *(machine.id for machine in fake.machines[1:]))
    edit_spec(cod, {"backup-every": 3600, "ssh-from": "198.51.100.0/24", "home-size": 200}, {"spot": None})
    fake.resize(fake.all("group")[0], 1)
    fake.put_in_service(fake.all("group")[0])
    rerun_steps(cod)
    clouds.rotate_token(fake, cod)
    backup = cod.json("cod", "backup", "create")["id"]
    cod.run("cod", "delete", "--yes")
    cod.run("cod-launch", *clouds.launch_words(fake, fake.add_image(), "--from-backup", backup))
    cod.run("cod", "backup", "delete", backup, "--provider", CLOUD, "--yes")
    cod.run("cod", "delete", "--yes")
    cod.run("cod-launch", *clouds.launch_words(fake, fake.add_image(), "--interconnect", "--node-type", fake.FAST_TYPE))
    cod.run("cod", "delete", "--keep-home", "--yes")
    cod.run("cod-launch", *clouds.launch_words(fake, fake.add_image(), "--home-from", "lab", "--stop-after", "1h",
                                               "--identity", fake.add_job_identity()))
    with ec2.on_head(fake, cod) as call:
        call("halt")
    fake.all("group")[0].suspended = {"Launch"}
    rerun_steps(cod)
    cod.run("cod", "delete", "--yes")
    subnet, image = fake.add_subnet(), fake.add_image()
    for words in (["--outbound", "--home-disk-type", "io2"], ["--stop-after", "1h", *fake.FAST_HOME],
                  ["--subnet", subnet, "--security-group", fake.add_security_group(subnet), "--encryption-key",
                   fake.add_encryption_key()]):
        cod.run("cod-launch", *clouds.launch_words(fake, image, "--private", *words, nodes=1))
        fake.settle()
        cod.run("cod", "delete", "--yes")
    return fake


@functools.cache
def service_model(name):
    return botocore("model").ServiceModel(botocore("loaders").Loader().load_service_model(name, "service-2"), name)


def operation_of(exchange):
    service = aws.AUTHORIZATION.fullmatch(exchange.request.headers["Authorization"])[4]
    service = {"servicequotas": "service-quotas"}.get(service, service)
    return service_model(service).operation_model(exchange.action.removeprefix(DRY_RUN))


def protocol_of(operation):
    return operation.metadata["protocol"]


def wire_names(name, shape):
    """All that it might be called; the serializer then says which is right."""
    return {each.lower() for each in (name, shape.serialization.get("name", name),
                                      shape.serialization.get("queryName", name))}


def typed(value, shape):
    """A form's parameters as one would pass them to the SDK."""
    if shape.type_name == "list":
        return [typed(each, shape.member) for each in value]
    if shape.type_name == "structure":
        return {name: typed(child, member) for key, child in value.items() for name, member in shape.members.items()
                if key.lower() in wire_names(name, member)}
    assert value in (getattr(shape, "enum", None) or [value]), f"{value} is no {shape.name}"
    return SCALARS.get(shape.type_name, str)(value)


def rest_parameters(request, operation):
    pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", operation.http["requestUri"])
    in_path = re.fullmatch(pattern, request.path).groupdict()
    given = {}
    for name, shape in operation.input_shape.members.items():
        source = {"uri": in_path, "header": request.headers}.get(shape.serialization.get("location"), {})
        if (value := source.get(shape.serialization.get("name"))) is not None:
            given[name] = typed(value, shape)
    payload = operation.input_shape.serialization.get("payload")
    return {**given, **({payload: b"not kept"} if payload else json.loads(request.body or "{}"))}


def check_request(exchange):
    """The SDK accepts the same parameters, and would send the same request."""
    request, operation = exchange.request, operation_of(exchange)
    is_form = protocol_of(operation) in ("ec2", "query")
    given = typed(aws.parameters(request), operation.input_shape) if is_form else rest_parameters(request, operation)
    theirs = botocore("serialize").create_serializer(protocol_of(operation)).serialize_to_request(given, operation)
    assert (request.method, request.path) == (theirs["method"], theirs["url_path"])
    assert {name: request.headers[name] for name in theirs["headers"]} == {
        name: str(value) for name, value in theirs["headers"].items()}
    if is_form:
        assert dict(urllib.parse.parse_qsl(request.body.decode(), keep_blank_values=True)) == {
            name: str(value) for name, value in theirs["body"].items()}
    elif request.body:
        assert json.loads(request.body) == json.loads(theirs["body"])


def check_signature(request, keys):
    key_id, _, region, service, names, proof = aws.AUTHORIZATION.fullmatch(request.headers["Authorization"]).groups()
    theirs = botocore("awsrequest").AWSRequest(request.method, f"https://{request.host}{request.target}",
                                               {name: request.headers[name] for name in names.split(";")},
                                               request.body)
    theirs.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = botocore("auth").SigV4Auth(botocore("credentials").Credentials(key_id, *keys[key_id]), service, region)
    assert proof == signer.signature(signer.string_to_sign(theirs, signer.canonical_request(theirs)), theirs)


def check_element(element, shape):
    """The SDK's parser skips what it does not know, so names are checked here."""
    for child in element:
        name = child.tag.rpartition("}")[2]
        if shape.type_name == "list":
            assert name == shape.member.serialization.get("name", "member")
            check_element(child, shape.member)
        else:
            members = {each.serialization.get("name", key): each for key, each in shape.members.items()}
            assert name in members, f"{shape.name} has no {name}"
            check_element(child, members[name])
    if shape.type_name == "string":
        assert element.text in (shape.enum or [element.text])


def check_reply(exchange):
    reply, operation = exchange.reply, operation_of(exchange)
    headers = botocore("awsrequest").HeadersDict(reply.headers)
    parsed = botocore("parsers").create_parser(protocol_of(operation)).parse(
        {"status_code": reply.status, "headers": headers, "body": reply.body}, operation.output_shape)
    if reply.status >= 400:
        assert parsed["Error"]["Code"] and parsed["Error"]["Message"]
        return
    assert reply.status == operation.http.get("responseCode", 200)
    if protocol_of(operation).endswith("json"):
        assert set(json.loads(reply.body)) <= set(parsed)
    elif operation.output_shape:
        root = ElementTree.fromstring(reply.body)
        for envelope in root.findall("{*}requestId") + root.findall("{*}return"):
            root.remove(envelope)
        wrapper = operation.output_shape.serialization.get("resultWrapper")
        check_element(root.find("{*}" + wrapper) if wrapper else root, operation.output_shape)


def test_every_request_is_as_the_sdk_would_send_it(toured):
    rarer_calls = {
        "CreateSnapshot", "ModifyVolume", "RevokeSecurityGroupIngress", "SetInstanceProtection", "ResumeProcesses",
        "CreateNatGateway", "CreateVpcEndpoint", "ModifyNetworkInterfaceAttribute", "GetKeyPolicy", "GetServiceQuota",
        "DescribeSpotPriceHistory", "DryRunRunInstances"}
    assert rarer_calls - {each.action for each in toured.exchanges} == set()
    for exchange in toured.exchanges:
        check_request(exchange)


@pytest.mark.parametrize("name", [CLOUD])
def test_the_calls_that_replace_a_head(booting):
    fake, _, launch = booting
    cluster = launch("--nodes", 0, "--stop-after", "1h")
    fake.settle()
    cluster.run("upgrade", "--image", fake.add_image(), "--yes")
    assert any(b"DryRun=true" in each.request.body for each in fake.exchanges)
    for exchange in fake.exchanges:
        check_request(exchange)
        check_reply(exchange)


def test_every_signature_is_the_sdks(toured):
    for exchange in toured.exchanges:
        check_signature(exchange.request, toured.keys)


def endpoint_of(service, region):
    loader = botocore("loaders").Loader()
    rules = botocore("endpoint_provider").EndpointProvider(loader.load_service_model(service, "endpoint-rule-set-1"),
                                                           loader.load_data("partitions"))
    return rules.resolve_endpoint(Region=region).url


def test_every_host_is_the_sdks(toured):
    for host, service in {(each.request.host, operation_of(each).service_model.service_name)
                          for each in toured.exchanges}:
        assert f"https://{host}" == endpoint_of(service, "us-east-1")


@pytest.mark.parametrize("region", ["cn-north-1", "us-gov-east-1", "eusc-de-east-1", "us-iso-east-1", "us-isob-east-1",
                                    "eu-isoe-west-1", "us-isof-south-1"])
def test_the_host_in_another_partition_is_the_sdks(scratch, region):
    """No name can be looked up in the tests' network, and the error says which one was tried."""
    with clouds.fake_cloud("aws", scratch) as (fake, cod):
        cod.env = {**cod.bare_env, **fake.environment()}
        said = cod.run("cod-launch", "--provider", CLOUD, "--region", region, "--dry-run").stderr
    assert endpoint_of("sts", region).removeprefix("https://") + ")" in said


def test_every_reply_fits_the_model(toured):
    for exchange in toured.exchanges:
        check_reply(exchange)


def test_the_manual_lists_every_permission(toured):
    listed = {action.partition(":")[2] for name in ("aws-user.json", "aws-user-iam.json")
              for statement in manual.aws_statements(name, "") for action in statement["Action"]}
    assert {operation_of(each).name for each in toured.exchanges} - listed == set()


@pytest.mark.parametrize("right, wrong", [(b"TagSpecification.", b"TagSpecifications."), (b"=gp3", b"=gp9"),
                                          (b"MinCount=1", b"MinimumCount=1")])
def test_a_planted_mistake_in_a_request_is_caught(toured, right, wrong):
    exchange = next(each for each in toured.exchanges if each.action == "RunInstances")
    request = exchange.request._replace(body=exchange.request.body.replace(right, wrong))
    with pytest.raises((AssertionError, botocore("exceptions").ParamValidationError)):
        check_request(exchange._replace(request=request))
    with pytest.raises(AssertionError):
        check_signature(request, toured.keys)


def test_a_planted_mistake_in_a_reply_is_caught(toured):
    exchange = next(each for each in toured.exchanges if each.action == "CreateVpc")
    reply = exchange.reply._replace(body=exchange.reply.body.replace(b"vpcId", b"VpcId"))
    with pytest.raises(AssertionError, match="has no VpcId"):
        check_reply(exchange._replace(reply=reply))
