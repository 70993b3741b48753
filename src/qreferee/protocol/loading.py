"""Read and validate a study's protocol."""

from textwrap import indent

from pydantic import ValidationError

from qreferee.errors import ProtocolError
from qreferee.protocol.document import parse_document
from qreferee.protocol.schema import Protocol, parse_protocol
from qreferee.store.layout import Study, require_protocol
from qreferee.strict import explain


def load_protocol(study: Study) -> Protocol:
    document = parse_document(require_protocol(study).read_bytes(), study.protocol)
    try:
        return parse_protocol(document)
    except ValueError as error:
        faults = explain(error) if isinstance(error, ValidationError) else str(error)
        raise ProtocolError(f"{study.protocol} is refused:\n{indent(faults, '  ')}") from None
