"""A throwaway certificate authority, with the extensions that strict X.509 checks ask for."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, directory: Path, parent: "Authority | None" = None) -> None:
        """With a `parent`, it is an intermediate authority."""
        self._directory = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("local-intermediate" if parent else "local-ca")
        self.certificate_file, _ = self._sign("ca", self._name, self._key, is_ca=True, issuer=parent)

    def issue(self, common_name: str) -> tuple[Path, Path]:
        """Certificate and key files, good for a client of that name and for a server on loopback."""
        return self._sign(
            common_name,
            _name(common_name),
            ec.generate_private_key(ec.SECP256R1()),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
            x509.SubjectAlternativeName(
                [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
            ),
        )

    def _sign(
        self,
        stem: str,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        *extensions: x509.ExtensionType,
        is_ca: bool = False,
        issuer: "Authority | None" = None,
    ) -> tuple[Path, Path]:
        issuer = issuer or self
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(issuer._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(_key_usage(is_ca), critical=True)
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer._key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=False)
        certificate_file, key_file = self._directory / f"{stem}.crt", self._directory / f"{stem}.key"
        certificate_file.write_bytes(builder.sign(issuer._key, hashes.SHA256()).public_bytes(_PEM))
        key_format = serialization.PrivateFormat.TraditionalOpenSSL
        key_file.touch(mode=0o600)
        key_file.write_bytes(key.private_bytes(_PEM, key_format, serialization.NoEncryption()))
        return certificate_file, key_file


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _key_usage(is_ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
