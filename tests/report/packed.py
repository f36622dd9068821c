"""What a page holds in its packed data, which a search of its bytes would miss."""

import base64
import gzip
import json
import re

_PAYLOAD = re.compile(r'id="payload">([^<]*)<')
_PACKED = re.compile(r"(?<=>)[A-Za-z0-9+/=]{40,}(?=</script>)")


def unpacked(page):
    return json.loads(gzip.decompress(base64.b64decode(_PAYLOAD.search(page)[1])))


def readable(page):
    """All of its text, without the base 64 in which anything can occur by chance."""
    return _PACKED.sub("", page) + json.dumps(unpacked(page), ensure_ascii=False)
