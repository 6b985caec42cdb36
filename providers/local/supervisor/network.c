#include "providers/local/supervisor/network.h"

#include "common/file.h"
#include "providers/local/control.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/if_ether.h>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sys/ioctl.h>

#define BRIDGE "br0"
#define MESSAGE_SIZE 8192

COD_DEFINE_CLEANUP(struct mnl_socket *, mnl_socket_close)

bool cod_netlink_open(struct mnl_socket **ret, struct cod_error *err)
{
	*ret = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	if (!*ret || mnl_socket_bind(*ret, 0, MNL_SOCKET_AUTOPID) < 0)
		return cod_fail_errno(err, "cannot open a netlink socket: %m");
	return true;
}

static struct nlmsghdr *begin(char *buffer, uint16_t type, uint16_t flags)
{
	memset(buffer, 0, MESSAGE_SIZE);
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return message;
}

/* A request about the link @name, which also sets it up. */
static struct nlmsghdr *begin_link(char *buffer, const char *name, uint16_t flags)
{
	struct nlmsghdr *message = begin(buffer, RTM_NEWLINK, flags);
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));
	link->ifi_flags = link->ifi_change = IFF_UP;
	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	return message;
}

/* It sets errno when it fails. */
static bool exchange(struct mnl_socket *netlink, const struct nlmsghdr *message)
{
	if (mnl_socket_sendto(netlink, message, message->nlmsg_len) < 0)
		return false;

	char answer[MESSAGE_SIZE];
	ssize_t size = mnl_socket_recvfrom(netlink, answer, sizeof(answer));
	if (size < 0)
		return false;

	return mnl_cb_run(answer, (size_t)size, 0, 0, NULL, NULL) >= 0;
}

static bool transact(struct mnl_socket *netlink, const struct nlmsghdr *message, const char *doing,
                     struct cod_error *err)
{
	if (exchange(netlink, message))
		return true;

	const char *remedy =
		errno == EOPNOTSUPP ? "; load the kernel's modules with: sudo modprobe -a bridge veth" : "";
	return cod_fail_errno(err, "cannot %s: %m%s", doing, remedy);
}

/* The same in the current namespace. */
static bool transact_here(const struct nlmsghdr *message, const char *doing, struct cod_error *err)
{
	cod_cleanup(mnl_socket_closep) struct mnl_socket *netlink = NULL;
	if (!cod_netlink_open(&netlink, err))
		return false;

	return transact(netlink, message, doing, err);
}

/* An address always has the same hardware address, so its next holder is reached with no stale ARP entry between. */
static void put_hardware_address(struct nlmsghdr *message, const char *address)
{
	unsigned char hardware[ETH_ALEN] = { 0x02, 0x00 };
	inet_pton(AF_INET, address, hardware + 2);
	mnl_attr_put(message, IFLA_ADDRESS, sizeof(hardware), hardware);
}

bool cod_network_configure(const char *name, const char *address, unsigned prefix, struct cod_error *err)
{
	cod_cleanup(mnl_socket_closep) struct mnl_socket *netlink = NULL;
	char buffer[MESSAGE_SIZE];
	if (!cod_netlink_open(&netlink, err))
		return false;

	if (!transact(netlink, begin_link(buffer, "lo", 0), "set up loopback", err))
		return false;

	if (!transact(netlink, begin_link(buffer, name, 0), "set up a link", err))
		return false;

	struct in_addr parsed;
	inet_pton(AF_INET, address, &parsed);
	struct nlmsghdr *message = begin(buffer, RTM_NEWADDR, NLM_F_CREATE);
	struct ifaddrmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	*header = (struct ifaddrmsg){ .ifa_family = AF_INET,
		                      .ifa_prefixlen = (uint8_t)prefix,
		                      .ifa_index = if_nametoindex(name) };
	mnl_attr_put_u32(message, IFA_LOCAL, parsed.s_addr);
	return transact(netlink, message, "set an address", err);
}

static bool add_route(uint8_t type, unsigned prefix, uint16_t attribute, uint32_t address, struct cod_error *err)
{
	char buffer[MESSAGE_SIZE];
	struct nlmsghdr *message = begin(buffer, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(message, sizeof(*route));
	*route = (struct rtmsg){ .rtm_family = AF_INET,
		                 .rtm_dst_len = (uint8_t)prefix,
		                 .rtm_table = RT_TABLE_MAIN,
		                 .rtm_protocol = RTPROT_STATIC,
		                 .rtm_type = type };
	mnl_attr_put_u32(message, attribute, address);
	return transact_here(message, "add a route", err);
}

bool cod_network_set_gateway(const char *gateway, struct cod_error *err)
{
	return add_route(RTN_UNICAST, 0, RTA_GATEWAY, inet_addr(gateway), err);
}

bool cod_network_forbid(uint32_t address, unsigned prefix, struct cod_error *err)
{
	return add_route(RTN_PROHIBIT, prefix, RTA_DST, address, err);
}

/*
 * With IPv6, each new link multicasts to all the others, which floods a bridge of hundreds of machines. A failure is
 * ignored, as a kernel may lack IPv6.
 */
static void silence_ipv6(void)
{
	cod_file_poke("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1", &(struct cod_error){ 0 });
}

bool cod_network_make_bridge(unsigned *ret_index, struct cod_error *err)
{
	silence_ipv6();
	char buffer[MESSAGE_SIZE];
	struct nlmsghdr *message = begin_link(buffer, BRIDGE, NLM_F_CREATE | NLM_F_EXCL);
	put_hardware_address(message, COD_LOCAL_BRIDGE_ADDRESS);
	struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "bridge");
	struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	mnl_attr_put_u8(message, IFLA_BR_MCAST_SNOOPING, 0);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);

	if (!transact_here(message, "make a bridge", err))
		return false;

	*ret_index = if_nametoindex(BRIDGE);
	return cod_network_configure(BRIDGE, COD_LOCAL_BRIDGE_ADDRESS, COD_LOCAL_PREFIX, err);
}

bool cod_network_make_tap(unsigned bridge, int *ret_fd, struct cod_error *err)
{
	struct ifreq tap = { .ifr_name = "tap%d", .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	cod_autoclose int fd = open(COD_TUN_DEVICE, O_RDWR);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &tap) < 0)
		return cod_fail_errno(err, "cannot make a tap device with " COD_TUN_DEVICE ": %m");

	char buffer[MESSAGE_SIZE];
	struct nlmsghdr *message = begin_link(buffer, tap.ifr_name, 0);
	mnl_attr_put_u32(message, IFLA_MASTER, bridge);
	if (!transact_here(message, "put a tap device on the bridge", err))
		return false;

	*ret_fd = cod_take_fd(&fd);
	return true;
}

bool cod_network_make_lasting_tap(const char *name, struct cod_error *err)
{
	struct ifreq tap = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	snprintf(tap.ifr_name, sizeof(tap.ifr_name), "%s", name);
	cod_autoclose int fd = open(COD_TUN_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &tap) < 0 || ioctl(fd, TUNSETPERSIST, 1) < 0)
		return cod_fail_errno(err, "cannot make a tap device with " COD_TUN_DEVICE ": %m");
	return true;
}

bool cod_network_plug_in(struct mnl_socket *outer, unsigned bridge, const char *address, struct cod_error *err)
{
	silence_ipv6();
	cod_autoclose int own_namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	char buffer[MESSAGE_SIZE];
	/* The kernel numbers the port: one named for its address could clash with a dead machine's, which lingers. */
	struct nlmsghdr *message = begin_link(buffer, "port%d", NLM_F_CREATE | NLM_F_EXCL);
	mnl_attr_put_u32(message, IFLA_MASTER, bridge);
	struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
	struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	struct nlattr *peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(message, IFLA_IFNAME, "eth0");
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)own_namespace);
	put_hardware_address(message, address);
	mnl_attr_nest_end(message, peer);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);
	if (!transact(outer, message, "make a network link", err))
		return false;

	return cod_network_configure("eth0", address, COD_LOCAL_PREFIX, err);
}
