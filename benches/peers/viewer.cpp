// The least of a Tracy viewer: it reads a client's stream on loopback, and counts the zones in it.
// It prints the count once it has seen as many as expected, or the stream has gone quiet.
#include <arpa/inet.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "TracyProtocol.hpp"
#include "TracyQueue.hpp"
#include "tracy_lz4.hpp"

using namespace tracy;

static bool receive(int socket, void *into, size_t size) { return recv(socket, into, size, MSG_WAITALL) == ssize_t(size); }

static int connect_to(int port) {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    for (int tries = 0; tries < 500; tries++, usleep(10000)) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(client, reinterpret_cast<sockaddr *>(&address), sizeof address) == 0) return client;
        close(client);
    }
    exit(1);
}

// Some items are followed by text. The other kinds that are answer questions, and this asks none.
static size_t item_size(const char *item) {
    const uint8_t kind = *item;
    if (kind >= uint8_t(QueueType::StringData)) {
        fprintf(stderr, "viewer: an unexpected item, of kind %d\n", kind);
        exit(1);
    }
    const size_t head = QueueDataSize[kind];
    uint16_t length;
    switch (QueueType(kind)) {
    case QueueType::SingleStringData8:
    case QueueType::SecondStringData8:
        return head + 1 + uint8_t(item[head]);
    case QueueType::SingleStringData:
    case QueueType::SecondStringData:
        memcpy(&length, item + head, sizeof length);
        return head + sizeof length + ProtocolOffset8Bit + length;
    default:
        return head;
    }
}

int main(int, char **arguments) {
    const int client = connect_to(atoi(arguments[1]));
    const long expected = atol(arguments[2]);
    const timeval patience = {10, 0};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    send(client, HandshakeShibboleth, HandshakeShibbolethSize, 0);
    send(client, &ProtocolVersion, sizeof ProtocolVersion, 0);
    HandshakeStatus status;
    WelcomeMessage welcome;
    if (!receive(client, &status, 1) || status != HandshakeWelcome || !receive(client, &welcome, sizeof welcome)) return 1;
    puts("connected");
    fflush(stdout);

    // Each frame may refer back to the two before it.
    std::vector<char> packed(LZ4Size), frames(3 * TargetFrameSize);
    LZ4_streamDecode_t *stream = LZ4_createStreamDecode();
    long zones = 0, quiet_frames = 0;
    size_t offset = 0;
    for (lz4sz_t size; zones < expected && quiet_frames < 1000 && receive(client, &size, sizeof size) && receive(client, packed.data(), size);) {
        const char *item = &frames[offset];
        const int length = LZ4_decompress_safe_continue(stream, packed.data(), &frames[offset], size, TargetFrameSize);
        if (length < 0) return 1;
        offset = offset + length > 2 * TargetFrameSize ? 0 : offset + length;
        const long before = zones;
        for (const char *end = item + length; item < end; item += item_size(item))
            zones += QueueType(*item) >= QueueType::ZoneEnd && QueueType(*item) <= QueueType::ZoneEnd16;
        quiet_frames = zones == before ? quiet_frames + 1 : 0;
    }
    printf("%ld\n", zones);
}
