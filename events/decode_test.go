package events

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

// samples has an event and every payload, each with all its fields set.
func samples() (all []reflect.Value) {
	all = append(all, reflect.New(reflect.TypeFor[Event]()).Elem())
	for _, kind := range Types() {
		payload, _ := Event{Type: kind, Data: []byte("{}")}.Payload()
		all = append(all, reflect.New(reflect.TypeOf(payload)).Elem())
	}
	for _, v := range all {
		fill(v)
	}
	return all
}

func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"a":[1,-2.5,true,null,"\"é"],"b":{}}`))
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 2).UTC()))
	case v.Kind() == reflect.String:
		v.SetString("text")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(70)
	case v.CanUint():
		v.SetUint(70)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0))
		fill(v.Index(1))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	}
}

func decodeAs(text []byte, t reflect.Type) (reflect.Value, error) {
	v := reflect.New(t)
	return v.Elem(), unmarshal(text, v.Interface())
}

func TestEveryFieldThatIsWrittenIsRead(t *testing.T) {
	for _, sample := range samples() {
		text, err := json.Marshal(sample.Interface())
		require.NoError(t, err)
		got, err := decodeAs(text, sample.Type())
		require.NoError(t, err, "%s", text)
		require.Equal(t, sample.Interface(), got.Interface())
	}
}

// hasInexactKeys reports whether an object of a text repeats a key, or has one that is no field's exact
// name. No event is written so, and encoding/json would merge the former and ignore the case of the latter.
func hasInexactKeys(text []byte, t reflect.Type) bool {
	err := jsonv2.Unmarshal(text, reflect.New(t).Interface(), jsontext.AllowInvalidUTF8(true), jsonv2.RejectUnknownMembers(true))
	return errors.Is(err, jsonv2.ErrUnknownName) || errors.Is(err, jsontext.ErrDuplicateName)
}

func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	all := samples()
	for _, sample := range all {
		text, _ := json.Marshal(sample.Interface())
		f.Add(text)
		for _, edit := range [][2]string{
			{"70", "070"}, {"70", "-7"}, {"70", "7e1"}, {"70", "9223372036854775808"}, {"70", ""}, {"70", `"70"`},
			{`"text"`, "null"}, {"text", `\u00e9\n`}, {"text", "\xff"}, {"text", "\n"}, {"text", `\x`}, {"text", `\`},
			{"]", ",]"}, {"[", "[,"}, {"}", ",}"}, {"{", "{,"}, {",", ""}, {`"},{"`, `"}{"`}, {":", ": "}, {"null", "nul"},
			{`["text","text"]`, "[]"}, {`"b":`, `b:`}, {`"b":`, `"b"`}, {`\"é`, `\é`}, {"1970", "70"},
		} {
			f.Add([]byte(strings.Replace(string(text), edit[0], edit[1], 1)))
		}
		f.Add(append(text, '}'))
		f.Add(text[:len(text)/2])
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, sample := range all {
			got, err := decodeAs(text, sample.Type())
			if err != nil {
				continue
			}
			want := reflect.New(sample.Type())
			if !hasInexactKeys(text, sample.Type()) {
				require.NoError(t, json.Unmarshal(text, want.Interface()))
				require.Equal(t, want.Elem().Interface(), got.Interface())
			}
		}
	})
}

func TestSpacesAndOrderAndUnknownFieldsDoNotMatter(t *testing.T) {
	e, err := Decode([]byte(`{"seq":1,"package":"shop", "ledger":"l1","later":true}`))
	require.NoError(t, err)
	require.Equal(t, []string{"l1", "shop"}, []string{e.Ledger, e.Package})
}

func TestAPackagesOwnTextIsReadAsItWasStored(t *testing.T) {
	spec := json.RawMessage("{\"name\":\"a\",\"name\":\"\xff\"}")
	want := DefinitionRecorded{Definition: Definition{Components: []ComponentDefinition{{Name: "a", Spec: spec}}}}
	draft, err := New(Key{}, "", Actor{}, want)
	require.NoError(t, err)
	sealed, err := draft.Seal("l1", Head{}, time.Now())
	require.NoError(t, err)

	e, err := Decode(sealed.Bytes())
	require.NoError(t, err)
	got, err := e.Payload()
	require.NoError(t, err)
	require.Equal(t, want, got)
}
