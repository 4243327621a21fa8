// Package vault seals what must not be readable in the database: secrets, the values that hold them, and checkpoints.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
)

// MinKeySize is the fewest bytes that a key may have.
const MinKeySize = 24

// Vault holds an installation's key.
type Vault struct {
	key, digestKey []byte
	aead           cipher.AEAD
}

// New returns a vault for a random key.
func New(key string) (*Vault, error) {
	if len(key) < MinKeySize {
		return nil, fmt.Errorf("the secrets key has %d characters and needs at least %d", len(key), MinKeySize)
	}
	v := &Vault{key: []byte(key)}
	v.digestKey = v.Derive("digests")
	block, err := aes.NewCipher(v.Derive("sealing"))
	if err != nil {
		return nil, err
	}
	v.aead, err = cipher.NewGCMWithRandomNonce(block)
	return v, err
}

// Derive returns a key of 32 bytes for one purpose. It tells nothing of the vault's key.
func (v *Vault) Derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, v.key, nil, purpose, 32) // Fails only for a length that is too great.
	return key
}

// Fingerprint tells keys apart, and may be stored.
func (v *Vault) Fingerprint() string { return hex.EncodeToString(v.Derive("fingerprint")) }

// Seal encrypts a value. It opens only under the same label, so it cannot be moved to another row.
func (v *Vault) Seal(label string, value []byte) []byte {
	return v.aead.Seal(nil, nil, value, []byte(label))
}

// Open decrypts what Seal returned.
func (v *Vault) Open(label string, sealed []byte) ([]byte, error) {
	value, err := v.aead.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, errors.New("it was sealed with another secrets key, or is damaged")
	}
	return value, nil
}
