"""The settings of the HL7 interfaces: reports to the RIS, and ADT messages from it."""

from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, field_validator

from worker.hl7.parsing import CHARACTER_SETS, UTF_8
from worker.settings.delivery import Address

MAX_NAME_CHARACTERS = 64


class Hl7System(NamedTuple):
    """An application and its facility, as a message's header names them."""

    application: str
    facility: str

    @classmethod
    def parse(cls, text: str) -> Self:
        application, _, facility = (part.strip() for part in text.partition(":"))
        too_long = max(len(application), len(facility)) > MAX_NAME_CHARACTERS
        if not application or too_long or not (text.isascii() and text.isprintable()):
            raise ValueError("it should look like APPLICATION:FACILITY, in ASCII")
        return cls(application, facility)

    def __str__(self) -> str:
        return f"{self.application}:{self.facility}"


class AdtSender(NamedTuple):
    """An entry of the allow-list: a system, and the network that it may call from."""

    system: Hl7System
    network: IPv4Network | IPv6Network | None

    @classmethod
    def parse(cls, entry: str) -> Self:
        system, at, network = entry.partition("@")
        try:
            return cls(Hl7System.parse(system), ip_network(network.strip()) if at else None)
        except ValueError:
            raise ValueError("it should look like RIS:GENERAL@10.0.0.7,HIS:GENERAL@10.1.0.0/16") from None

    def may_call_from(self, address: str) -> bool:
        return self.network is None or ip_address(address) in self.network


SystemName = Annotated[str, AfterValidator(lambda text: str(Hl7System.parse(text)))]


class Hl7Settings(BaseModel):
    hl7_destination: str | None = Field(
        default=None,
        description="`mllp://host:port` or `mllp+tls://host:port`. It follows the `THYRAD_DELIVERY_MODE`, "
        "attempts and timeouts above. Unset, nothing is sent",
    )
    hl7_destination_ca: Path | None = Field(default=None, description="As THYRAD_DESTINATION_CA")
    hl7_destination_certificate: Path | None = Field(default=None, description="Our client certificate")
    hl7_destination_key: Path | None = Field(default=None, description="Its key, if in another file")
    hl7_name: SystemName = Field(default="THYRAD", description="Our `APPLICATION:FACILITY`")
    hl7_destination_name: SystemName = Field(default="RIS", description="The RIS's `APPLICATION:FACILITY`")
    hl7_fields: bool = Field(default=True, description="Send the named fields after the report's text")
    hl7_issuer: str | None = Field(
        default=None, description="The assigning authority of patient ids whose images name no issuer"
    )
    hl7_senders: str | None = Field(
        default=None,
        description="Who may send ADT: `APPLICATION:FACILITY`, with `@address` or `@network/bits`, and "
        "commas between. Unset, the port is closed",
    )
    hl7_port: int = Field(default=2575, ge=0, le=65_535, description="For ADT. `0` takes a free port")
    hl7_character_set: str = Field(default=UTF_8, description="For ADT messages with no MSH-18")

    @field_validator("hl7_destination")
    @classmethod
    def _known_ris(cls, url: str | None) -> str | None:
        if url:
            Address.parse_mllp(url)
        return url

    @field_validator("hl7_senders")
    @classmethod
    def _known_senders(cls, senders: str | None) -> str | None:
        _parse_senders(senders)
        return senders

    @field_validator("hl7_character_set")
    @classmethod
    def _known_character_set(cls, name: str) -> str:
        if name.upper() not in CHARACTER_SETS:
            raise ValueError(f"it should be one of {', '.join(CHARACTER_SETS)}")
        return name.upper()

    @property
    def ris_address(self) -> Address | None:
        return Address.parse_mllp(self.hl7_destination) if self.hl7_destination else None

    @property
    def adt_senders(self) -> list[AdtSender]:
        return _parse_senders(self.hl7_senders)


def _parse_senders(senders: str | None) -> list[AdtSender]:
    return [AdtSender.parse(entry) for entry in senders.split(",")] if senders else []
