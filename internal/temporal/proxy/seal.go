package proxy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// seal ties a task token to the group that polled it. Temporal's tokens are
// unsigned, so without this any worker could make one up for another's task.
func seal(key []byte, prefix string, token []byte) []byte {
	return slices.Concat(token, signature(key, prefix, token))
}

// unseal returns Temporal's token, if sealed was made with this key and prefix.
func unseal(key []byte, prefix string, sealed []byte) (token []byte, ok bool) {
	n := len(sealed) - sha256.Size
	if n <= 0 || !hmac.Equal(sealed[n:], signature(key, prefix, sealed[:n])) {
		return nil, false
	}
	return sealed[:n], true
}

func signature(key []byte, prefix string, token []byte) []byte {
	mac := hmac.New(sha256.New, key)
	// The length keeps bytes from moving between the prefix and the token.
	mac.Write(binary.AppendUvarint(nil, uint64(len(prefix))))
	mac.Write([]byte(prefix))
	mac.Write(token)
	return mac.Sum(nil)
}
