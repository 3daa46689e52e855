package input

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const cleanJSON = `{"id":1,"name":"Zoë","day":"2026-01-02","amount":1234.5,"paid":true}
{"id":2,"name":"Ng, \"Al\"","day":"2026-03-24","amount":-2.25,"paid":false}
{"id":3,"name":null,"day":"2026-11-05","amount":null,"paid":true}
`

func TestEveryWayOfSavingJSONGivesTheSameRows(t *testing.T) {
	array := "[" + changed(cleanJSON, "}\n{", "},{") + "]"
	for name, text := range map[string]string{
		"lines":        cleanJSON,
		"array":        array,
		"pretty":       changed(cleanJSON, `,"`, ",\n  \"", "{", "{\n  ", "}", "\n}", `":`, `" : `),
		"UTF-16":       encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), array),
		"Windows":      "\ufeff" + changed(cleanJSON, "\n", "\r\n\r\n"),
		"escapes":      changed(cleanJSON, "ë", `\u00eb`, `"id"`, `"\u0069d"`),
		"missing keys": changed(cleanJSON, `"name":null,`, "", `"amount":null,`, ""),
		"key order":    changed(cleanJSON, `"amount":-2.25,"paid":false`, `"paid":false,"amount":-2.25`),
		"comment":      "// orders\n" + cleanJSON,
	} {
		t.Run(name, func(t *testing.T) {
			mustRead(t, piped(text, Options{}), Request{}, cleanTypes, cleanRows...)
			mustRead(t, piped(text, Options{}), existing(t, cleanTypes), cleanTypes, cleanRows...)
		})
	}
}

func TestJSONKeepsItsOwnTypes(t *testing.T) {
	const text = `{"s":"1","n":"NaN","big":123456789012345678901,"o":{"l":[1,2.5]},"mixed":[1],"none":{},"e":"\ud83d\ude00"}
		{"s":"2","n":1,"o":null,"mixed":{"a":1}}`
	mustRead(t, piped(text, Options{}), Request{}, "s:string n:double big:string o:struct<l:list<double>> mixed:string none:string e:string",
		`"1"|NaN|"123456789012345678901"|{"l":[1,2.5]}|"[1]"|"{}"|"😀"`, `"2"|1|null|null|"{\"a\":1}"|null|null`)
	mustRead(t, piped(`{"s":"1","o":{"a":1,"b":2}}`, Options{}), existing(t, "s:int o:struct<a:int>"),
		"s:int o:struct<a:int,b:long>", `1|{"a":1,"b":2}`)
}

func TestMalformedJSONIsRejectedWithItsLine(t *testing.T) {
	for text, message := range map[string]string{
		"{\"a\":1}\n{\"a\":1,\"a\":2}": `line 2: the object has the key "a" twice`,
		`{"a":{"b":1,"b":2}}`:          `has the key "b" twice`,
		"{\"a\":1}\n{\"a\":":           "line 2: the JSON ends too early",
		"[{\"a\":1},\n{\"a\":2}":       "line 2: the JSON ends too early",
		`[{"a":1},]`:                   "a comma follows the last object",
		`{"a":1,}`:                     "a comma follows the last value",
		`[{"a":1}] [{"a":2}]`:          "nothing after the array",
		`[1,2]`:                        "expected an object",
		`{'a':1}`:                      "double quotes",
		`{"a":01}`:                     "expected a number",
		`{"a":"\ud800"}`:               "whole character",
		"{\"a\":\"x\ny\"}":             "closing quote",
	} {
		t.Run(message, func(t *testing.T) { mustReject(t, piped(text, Options{}), Request{}, message) })
	}
}

func TestRowsOnOneLineAreLocatedByTheirNumber(t *testing.T) {
	got := mustRead(t, piped(`[{"a":1},{"a":2}]`, Options{}), Request{}, "a:long", "1", "2")
	if where := strings.Join(got.where, "; "); where != "standard input line 1, object 1; standard input line 1, object 2" {
		t.Error(where)
	}
}
