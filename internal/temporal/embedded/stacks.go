package embedded

import (
	"reflect"
	"strings"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// Each call to Temporal starts on a new goroutine and goes through some forty interceptors. Go would double
// and copy its stack five times on the way down, which took a tenth of the CPU. Decoding the request is the only
// hook that comes before them all, and there one large frame makes the stack grow while it is cheap to copy.
func init() { encoding.RegisterCodecV2(roomyCodec{encoding.GetCodecV2(proto.Name)}) }

type roomyCodec struct{ encoding.CodecV2 }

func (c roomyCodec) Unmarshal(data mem.BufferSlice, message any) error {
	if strings.HasSuffix(reflect.TypeOf(message).String(), "Request") { // A reply is decoded far down its caller's stack.
		growStack(len(data))
	}
	return c.CodecV2.Unmarshal(data, message)
}

//go:noinline
func growStack(n int) byte {
	var frame [48 << 10]byte
	return frame[n%len(frame)]
}
