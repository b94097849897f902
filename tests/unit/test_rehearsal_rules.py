"""What a copy works out for itself: its ranges of addresses, and its version."""

import ipaddress
import random

import pytest

from faros_migrate.rehearsal.copying import service_ranges
from faros_migrate.rehearsal.plane.binaries import version_in


def test_the_range_of_services_holds_each_address_of_a_cluster():
    draw = random.Random(26)
    for _ in range(200):
        real = ipaddress.ip_network((draw.getrandbits(32), draw.randint(12, 28)), strict=False)
        addresses = [real[1], *(real[draw.randrange(real.num_addresses)] for _ in range(10))]
        (found,) = map(ipaddress.ip_network, service_ranges(["None", *map(str, addresses), ""]))
        assert all(each in found for each in addresses) and found.prefixlen >= 12


def test_each_family_gets_a_range_and_a_stray_address_widens_none():
    assert service_ranges(["fd00::1", "10.43.0.1", "192.0.2.1"]) == ["fd00::/112", "10.43.0.0/16"]


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("1.25", "1.25"),
        ("v1.29.3-eks-adc7111", "1.29.3"),
        ("v1.28.3+k3s1", "1.28.3"),
        ("25", None),
        ("1.x", None),
    ],
)
def test_a_version_is_read_as_vendors_write_it(text, version):
    assert version_in(text) == version
