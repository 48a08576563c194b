"""Certificates as a user would supply them, made with the openssl program."""
import ssl
import subprocess
from pathlib import Path
from typing import Optional


def make_pair(stem: Path, name: str, issuer: Optional[Path] = None, purpose: str = "serverAuth",
              days: int = 2, rsa: bool = False, host: Optional[str] = None) -> Path:
    """Writes stem.crt and stem.key, for `host` or loopback. With no issuer's stem it is its own authority."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    key = ["rsa:2048"] if rsa else ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    signing = ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key", "-addext", "basicConstraints=CA:FALSE",
               "-addext", f"extendedKeyUsage={purpose}"] if issuer else [
        "-addext", "keyUsage=keyCertSign,digitalSignature"]  # Python 3.13 trusts no authority without it.
    names = f"DNS:{host}" if host else "IP:127.0.0.1,IP:::1,DNS:localhost"
    subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", *key, "-days", str(days), "-subj", f"/CN={name}",
                    "-addext", f"subjectAltName={names}", *signing,
                    "-keyout", f"{stem}.key", "-out", f"{stem}.crt"], check=True, capture_output=True)
    return stem


def install_pair(stem: Path, folder: Path) -> None:
    """Makes a copy of the pair the folder's tls.key and tls.crt, one after the other."""
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in (".key", ".crt"):
        (folder / "draft").write_bytes(stem.with_suffix(suffix).read_bytes())
        (folder / "draft").replace(folder / f"tls{suffix}")


def served_name(connection: ssl.SSLSocket) -> str:
    """The common name of the server's certificate. It closes the connection."""
    with connection:
        return str((connection.getpeercert() or {})["subject"][0][0][1])
