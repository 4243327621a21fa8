package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/rota/rota/internal/model"
)

const (
	minPassword = 8  // Characters.
	maxPassword = 72 // Bytes: bcrypt reads no more.
	bcryptCost  = 11
)

// NewToken returns a random credential, whose prefix lets secret scanners know it.
func NewToken() string { return "rota_" + strings.ToLower(rand.Text()) }

// Hash is how a token or a session is stored. They are random, so a fast hash will do.
func Hash(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:])
}

// HashPassword is how a password is stored.
func HashPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < minPassword || len(password) > maxPassword {
		return "", model.Refuse(model.ErrInvalid, "a password has at least %d characters and at most %d bytes", minPassword, maxPassword)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcryptCost)
	return string(hash), err
}

var decoy = sync.OnceValue(func() string {
	hash, _ := HashPassword(rand.Text()) // Its length is within bounds.
	return hash
})

// PasswordMatches takes as long for a user who has no hash, so that timing does not tell who exists.
func PasswordMatches(hash, password string) bool {
	if hash == "" {
		hash = decoy()
	}
	return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil && len(password) <= maxPassword
}
