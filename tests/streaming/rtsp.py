"""A stand-in RTSP camera on loopback: H.264 in RTP (RFC 6184) over the RTSP connection."""

import contextlib
import re
import socketserver
import struct
import threading
import time

SDP = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
ANSWERS = {
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}


def packets(h264):
    pictures = 0
    for number, unit in enumerate(re.split(b"\0{2,3}\1", h264)[1:]):
        is_picture = unit[0] & 31 in (1, 5)
        rtp = struct.pack(">BBHII", 0x80, is_picture << 7 | 96, number, 3600 * pictures, 1) + unit
        yield struct.pack(">cBH", b"$", 0, len(rtp)) + rtp
        pictures += is_picture


@contextlib.contextmanager
def rtsp_camera(*clips):
    """Yield host:port. Each connection plays the next clip, and is then cut."""
    waiting = list(clips)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            method = None
            while method != "PLAY":
                request = b"".join(iter(lambda: self.rfile.readline().rstrip(), b"")).decode()
                method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                rest = ANSWERS.get(method, "\r\n")
                self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{rest}".encode())
            with contextlib.suppress(ConnectionError):
                for packet in packets(waiting.pop(0) if len(waiting) > 1 else waiting[0]):
                    self.wfile.write(packet)
                    time.sleep(0.003)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
            thread.join()
