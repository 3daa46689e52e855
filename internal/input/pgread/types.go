package pgread

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const moneyOID = 790

// serverType is what the server's catalog says of a type.
type serverType struct {
	name string
	// isText says that its binary form is its text, as for an enum or citext.
	isText bool
	// element is set for an array.
	element uint32
	// base and modifier are set for a domain.
	base     uint32
	modifier int32
}

// serverTypes describes the types of a result, and those within them.
type serverTypes struct {
	byOID map[uint32]serverType
	// moneyScale is how many decimal places the server's currency has.
	moneyScale int32
}

const typesQuery = `with recursive wanted(oid) as (
	select pg_catalog.unnest($1::pg_catalog.oid[])
	union select case when t.typtype = 'd' then t.typbasetype else t.typelem end from pg_catalog.pg_type t join wanted using (oid))
select t.oid, pg_catalog.format_type(t.oid, null), t.typtype = 'e' or t.typname = 'citext',
	case when t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc then t.typelem else 0 end, t.typbasetype, t.typtypmod,
	pg_catalog.scale(0::pg_catalog.money::numeric)
from pg_catalog.pg_type t join wanted using (oid)`

// lookUpTypes asks the server only if the result has a type that is not one of the common ones.
func lookUpTypes(ctx context.Context, conn *pgconn.PgConn, fields []pgconn.FieldDescription) (serverTypes, error) {
	types := serverTypes{byOID: map[uint32]serverType{pgtype.NumericOID: {name: "numeric"}}}
	var unknown []string
	for _, field := range fields {
		if _, plain := plainTypes[field.DataTypeOID]; !plain && field.DataTypeOID != pgtype.NumericOID {
			unknown = append(unknown, strconv.FormatUint(uint64(field.DataTypeOID), 10))
		}
	}
	if len(unknown) == 0 {
		return types, nil
	}
	list := "{" + strings.Join(unknown, ",") + "}"
	result := conn.ExecParams(ctx, typesQuery, [][]byte{[]byte(list)}, nil, nil, nil).Read()
	for _, row := range result.Rows {
		number := func(i int) int64 {
			n, _ := strconv.ParseInt(string(row[i]), 10, 64) // These columns are numbers, and never null.
			return n
		}
		types.byOID[uint32(number(0))] = serverType{
			name: string(row[1]), isText: string(row[2]) == "t", element: uint32(number(3)), base: uint32(number(4)), modifier: int32(number(5)),
		}
		types.moneyScale = int32(number(6))
	}
	return types, result.Err
}

// underlying follows domains to the type that they constrain.
func (t serverTypes) underlying(oid uint32, modifier int32) (uint32, int32) {
	for t.byOID[oid].base != 0 {
		domain := t.byOID[oid]
		oid = domain.base
		if modifier < 0 {
			modifier = domain.modifier
		}
	}
	return oid, modifier
}
