package pgread

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	mostDigits  = 38
	moneyDigits = 19
	// suggestedScale is for a numeric that states none.
	suggestedScale = 9
)

// chooseNumeric gives a numeric its own precision and scale, or else the declared ones. For a column of any other type
// it is spelled out, which keeps NaN and every digit.
func chooseNumeric(to target, modifier int32, declared arrow.DataType) (*shape, *gap) {
	precision, scale, stated := numericSize(modifier)
	decimal, isDecimal := declared.(*arrow.Decimal128Type)
	switch {
	case declared != nil && !isDecimal:
		return &shape{Type: iceberg.StringType{}, decode: new(numericDecoder).toText}, nil
	case stated && precision <= mostDigits:
	case isDecimal:
		precision, scale = int(decimal.Precision), int(decimal.Scale)
	case stated:
		return nil, &gap{fmt.Sprintf("a numeric of %d digits, and a decimal has at most %d", precision, mostDigits), iceberg.StringType{}}
	default:
		return nil, &gap{"a numeric with no stated scale", iceberg.DecimalTypeOf(mostDigits, suggestedScale)}
	}
	n := &numericDecoder{to: to, precision: precision, scale: scale}
	return &shape{Type: iceberg.DecimalTypeOf(precision, scale), decode: n.toDecimal}, nil
}

// numericSize returns the decimal that holds a numeric(p,s), whose s may be negative or more than p.
func numericSize(modifier int32) (precision, scale int, stated bool) {
	const header = 4
	if modifier < header {
		return 0, 0, false
	}
	precision = int(modifier-header) >> 16
	scale = int((modifier-header)&0x7ff^0x400) - 0x400 // Eleven bits, with a sign.
	return max(precision-min(scale, 0), scale), max(scale, 0), true
}

// The values of a numeric's sign.
const (
	signPlus          = 0x0000
	signMinus         = 0x4000
	signNaN           = 0xc000
	signInfinity      = 0xd000
	signMinusInfinity = 0xf000
)

// numeric is a value as the server sends it: digits in base 10,000, the first of which counts 10,000 to the power weight.
type numeric struct {
	digits         []byte
	weight, places int
	sign           uint16
}

func parseNumeric(value []byte) (numeric, bool) {
	if len(value) < 8 || len(value) != 8+2*int(binary.BigEndian.Uint16(value)) {
		return numeric{}, false
	}
	return numeric{
		digits: value[8:], weight: int(int16(binary.BigEndian.Uint16(value[2:]))),
		sign: binary.BigEndian.Uint16(value[4:]), places: int(binary.BigEndian.Uint16(value[6:])),
	}, true
}

func (n numeric) isFinite() bool { return n.sign == signPlus || n.sign == signMinus }

// digit returns the digit that counts 10,000 to the given power.
func (n numeric) digit(power int) uint16 {
	at := 2 * (n.weight - power)
	if at < 0 || at >= len(n.digits) {
		return 0
	}
	return binary.BigEndian.Uint16(n.digits[at:])
}

// appendText spells the number as PostgreSQL does.
func (n numeric) appendText(text []byte) []byte {
	switch n.sign {
	case signNaN:
		return append(text, "NaN"...)
	case signInfinity:
		return append(text, "Infinity"...)
	case signMinusInfinity:
		return append(text, "-Infinity"...)
	case signMinus:
		text = append(text, '-')
	}
	start := len(text)
	for power := max(n.weight, 0); power >= 0; power-- {
		text = appendFour(text, n.digit(power))
	}
	for text[start] == '0' && len(text) > start+1 {
		text = append(text[:start], text[start+1:]...)
	}
	if n.places == 0 {
		return text
	}
	text = append(text, '.')
	end := len(text) + n.places
	for power := -1; len(text) < end; power-- {
		text = appendFour(text, n.digit(power))
	}
	return text[:end]
}

func appendFour(text []byte, digit uint16) []byte {
	return append(text, '0'+byte(digit/1000), '0'+byte(digit/100%10), '0'+byte(digit/10%10), '0'+byte(digit%10))
}

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// small returns the unscaled value of a number of up to 16 digits, if that is exact at the given scale.
func (n numeric) small(scale int) (decimal128.Num, bool) {
	count := len(n.digits) / 2
	shift := scale + 4*(n.weight-count+1)
	if count > 4 || shift >= len(powersOfTen) || -shift >= len(powersOfTen) || !n.isFinite() {
		return decimal128.Num{}, false
	}
	var high, low uint64
	for i := range count {
		low = low*10_000 + uint64(binary.BigEndian.Uint16(n.digits[2*i:]))
	}
	switch {
	case shift >= 0:
		high, low = bits.Mul64(low, powersOfTen[shift])
	case low%powersOfTen[-shift] != 0:
		return decimal128.Num{}, false
	default:
		low /= powersOfTen[-shift]
	}
	unscaled := decimal128.New(int64(high), low)
	if n.sign == signMinus {
		unscaled = unscaled.Negate()
	}
	return unscaled, true
}

// numericDecoder decodes the numerics of one column.
type numericDecoder struct {
	to               target
	precision, scale int
	text             []byte
	number           scalar.Number
}

func (c *numericDecoder) toText(d *decoder, value []byte) error {
	n, ok := parseNumeric(value)
	if !ok {
		return errMalformed
	}
	c.text = n.appendText(c.text[:0])
	return decodeBytes(d, c.text)
}

func (c *numericDecoder) toDecimal(d *decoder, value []byte) (err error) {
	n, ok := parseNumeric(value)
	if !ok {
		return errMalformed
	}
	unscaled, ok := n.small(c.scale)
	if !ok || !unscaled.FitsInPrecision(int32(c.precision)) {
		unscaled, err = c.large(n)
	}
	putDecimal(d, unscaled)
	return err
}

// large converts any number through its text, and says why one does not fit.
func (c *numericDecoder) large(n numeric) (unscaled decimal128.Num, err error) {
	c.text = n.appendText(c.text[:0])
	if !n.isFinite() || !c.number.ParsePlain(c.text) {
		return unscaled, c.reject("which a decimal cannot hold",
			fmt.Sprintf("Make it null in the query, as with nullif(…, '%s'). A new table can keep it in a column of type double or string.", c.shown()))
	}
	unscaled, err = c.number.Decimal(int32(c.precision), int32(c.scale), true)
	switch {
	case err != nil:
		return unscaled, c.reject("which is out of range for "+c.typeName(), c.rangeHint())
	case c.number.Places() > c.scale && !c.to.asked:
		return unscaled, c.reject("which would lose digits as "+c.typeName(), "To lose those digits, add "+c.to.flagFor(c.own())+".")
	}
	return unscaled, nil
}

func (c *numericDecoder) own() iceberg.Type { return iceberg.DecimalTypeOf(c.precision, c.scale) }
func (c *numericDecoder) typeName() string  { return cell.TypeName(c.own()) }

func (c *numericDecoder) rangeHint() string {
	if _, err := c.number.Decimal(mostDigits, int32(c.scale), true); err == nil {
		flags := c.to.flagFor(iceberg.DecimalTypeOf(mostDigits, c.scale))
		if c.to.stored {
			flags += " --evolve"
		}
		return "To make room for it, use " + flags + "."
	}
	return "Fix the query. A new table can keep every digit, with " + c.to.flag("string") + "."
}

func (c *numericDecoder) shown() string {
	const most = 60
	if len(c.text) > most {
		return string(c.text[:most]) + "..."
	}
	return string(c.text)
}

func (c *numericDecoder) reject(why, hint string) error {
	return snapshot.Errorf(snapshot.ErrRejected, "%s, %s", c.shown(), why).WithHint("%s", hint)
}

func putDecimal(d *decoder, unscaled decimal128.Num) {
	arrow.GetData[decimal128.Num](d.extend(arrow.Decimal128SizeBytes))[0] = unscaled
}

// decodeMoney reads a count of the currency's smallest unit.
func decodeMoney(d *decoder, value []byte) error {
	if len(value) != 8 {
		return errMalformed
	}
	putDecimal(d, decimal128.FromI64(int64(binary.BigEndian.Uint64(value))))
	return nil
}
