package ledger

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/digest"
)

// The summary keys of a run's KeyList. It has one of them, or neither if the list is too long to keep.
const (
	// KeyKeys holds a short list, in base64.
	KeyKeys = "onceberg.keys"
	// KeyKeysFile holds the location of a longer one.
	KeyKeysFile = "onceberg.keys-file"
)

const (
	// MostKeys bounds a KeyList, which is held in memory.
	MostKeys = 1_000_000
	// mostInSummary bounds what a run adds to the table's metadata, which every later commit copies.
	mostInSummary = 64
	// KeysFileSuffix ends the name of a list's file.
	KeysFileSuffix = ".keys"
)

// KeyList is the keys that a run was given and wrote no row for, each as its Salted hash. It lets an undo tell which
// rows the run would have met, and holds none of their values.
type KeyList struct {
	// Deleted are those that it deleted, and Late those whose change lost to a row of the table.
	Deleted, Late []digest.Sum
}

// Salted returns the form in which a hash of values that may be personal is stored: the first 128 bits of the SHA-256
// of the salt and the hash, which is big-endian.
func Salted(salt string, hash digest.Sum) digest.Sum {
	var room [128]byte
	sum := sha256.Sum256(appendSum(append(room[:0], salt...), hash))
	return sumAt(sum[:])
}

const sumSize = 16

func appendSum(to []byte, sum digest.Sum) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to, sum.Hi), sum.Lo)
}

func sumAt(data []byte) digest.Sum {
	return digest.Sum{Hi: binary.BigEndian.Uint64(data), Lo: binary.BigEndian.Uint64(data[8:])}
}

// All returns the keys of both kinds.
func (k KeyList) All() []digest.Sum { return slices.Concat(k.Deleted, k.Late) }

// Len counts them.
func (k KeyList) Len() int { return len(k.Deleted) + len(k.Late) }

// Encode returns the stored form: the number of deleted keys in 4 bytes, those keys, the late ones, and the CRC-32 of
// all that. Numbers are big-endian.
func (k KeyList) Encode() []byte {
	data := make([]byte, 0, k.Len()*sumSize+8)
	data = binary.BigEndian.AppendUint32(data, uint32(len(k.Deleted)))
	for _, hash := range k.All() {
		data = appendSum(data, hash)
	}
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// InSummary returns the value of KeyKeys, or false if the list needs a file.
func (k KeyList) InSummary() (string, bool) {
	if k.Len() > mostInSummary {
		return "", false
	}
	return base64.RawStdEncoding.EncodeToString(k.Encode()), true
}

var errDamagedKeys = errors.New("the list of its keys is damaged")

// DecodeKeys reads what Encode wrote.
func DecodeKeys(data []byte) (KeyList, error) {
	end := len(data) - 4
	if len(data)%sumSize != 8 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return KeyList{}, errDamagedKeys
	}
	var hashes []digest.Sum
	for hash := range slices.Chunk(data[4:end], sumSize) {
		hashes = append(hashes, sumAt(hash))
	}
	deleted := int(binary.BigEndian.Uint32(data))
	if deleted > len(hashes) {
		return KeyList{}, errDamagedKeys
	}
	return KeyList{Deleted: hashes[:deleted], Late: hashes[deleted:]}, nil
}

// DecodeSummaryKeys reads what InSummary wrote.
func DecodeSummaryKeys(text string) (KeyList, error) {
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return KeyList{}, errDamagedKeys
	}
	return DecodeKeys(data)
}
