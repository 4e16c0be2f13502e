// Package seal encrypts stored text with AES-256-GCM.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
)

// ErrWrongKey reports data that was sealed with another key, or damaged.
var ErrWrongKey = errors.New("stored data cannot be decrypted with REPRISE_ENCRYPTION_KEY")

// Key seals and opens data. It is safe for concurrent use.
type Key struct {
	aead      cipher.AEAD
	digestKey [sha256.Size]byte
}

// ParseKey reads a key of 64 hexadecimal digits.
func ParseKey(text string) (*Key, error) {
	secret, err := hex.DecodeString(text)
	if err != nil || len(secret) != 32 {
		return nil, errors.New("must be 64 hexadecimal digits, such as the output of `openssl rand -hex 32`")
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Key{aead, sha256.Sum256(append([]byte("digest"), secret...))}, nil
}

// NewHash returns a hash for naming data by its content. Without the key, a
// guess at the content cannot be checked against it. A nil Key gives SHA-256.
func (k *Key) NewHash() hash.Hash {
	if k == nil {
		return sha256.New()
	}
	return hmac.New(sha256.New, k.digestKey[:])
}

// Seal appends the encrypted data to dst. It opens only with the same label,
// so that a row copied to another owner is unreadable.
func (k *Key) Seal(dst, data, label []byte) []byte {
	return k.aead.Seal(dst, nil, data, label)
}

// Open decrypts what Seal wrote. A nil Key opens nothing.
func (k *Key) Open(sealed, label []byte) ([]byte, error) {
	if k == nil {
		return nil, ErrWrongKey
	}
	data, err := k.aead.Open(nil, nil, sealed, label)
	if err != nil {
		return nil, ErrWrongKey
	}
	return data, nil
}
