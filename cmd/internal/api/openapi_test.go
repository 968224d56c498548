package api

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"sluice/sinks"
	"sluice/stream"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheOpenAPIFileHasEachRoute(t *testing.T) {
	doc, undescribed := must(openapi3.NewLoader().LoadFromData(openAPI)), routes()
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route, served := undescribed[method+" "+path]
			delete(undescribed, method+" "+path)
			var parameters []string
			for _, p := range operation.Parameters {
				if p.Value.In == "query" {
					parameters = append(parameters, p.Value.Name)
				}
			}
			needed := describedAccess(operation)
			if !served || needed != route.access || !slices.Equal(slices.Sorted(slices.Values(parameters)), slices.Sorted(strings.FieldsSeq(route.parameters))) {
				t.Errorf("%s %s is described with access %d and %q, and is %+v", method, path, needed, parameters, route)
			}
		}
	}
	if len(undescribed) > 0 {
		t.Errorf("%q are not described", slices.Collect(maps.Keys(undescribed)))
	}
}

func describedAccess(operation *openapi3.Operation) (roles access) {
	if operation.Security == nil {
		return operators
	} else if len(*operation.Security) == 0 {
		return anyone
	}
	for _, requirement := range *operation.Security {
		for scheme := range requirement {
			roles |= map[string]access{"readToken": readers, "senderToken": senders, "careToken": care}[scheme]
		}
	}
	return roles
}

func TestTheOpenAPIFileHasEachField(t *testing.T) {
	values := map[string]any{
		"Code": "", "Preview": stream.Preview{}, "Mapping": stream.Mapping{}, "Error": stream.Error{}, "Owner": Owner{}, "Status": Status{}, "Receipt": stream.Receipt{}, "Standing": stream.Standing{},
		"SinkStatus": stream.SinkStatus{}, "SinkOrder": sinkRequest{}, "TargetChoice": stream.TargetChoice{}, "TargetReport": stream.TargetReport{},
		"DNDRequest": dndRequest{}, "Tally": stream.Tally{}, "Explanation": stream.Explanation{}, "Page": stream.Page{}, "Report": stream.Report{},
		"Sample": sinks.Sample{}, "Change": stream.Change{}, "Erasure": stream.Erasure{}, "Verification": stream.Verification{}, "Purge": stream.Purge{},
		"Recovery": stream.Recovery{}, "Cluster": stream.ClusterStatus{}, "Quota": stream.Quota{}, "ExpectedList": stream.ExpectedList{},
		"Applied": stream.Applied{},

		"BatchCounts": stream.BatchCounts{}, "ReportTable": stream.ReportTable{},
	}
	for name, schema := range must(openapi3.NewLoader().LoadFromData(openAPI)).Components.Schemas {
		compare(t, name, reflect.TypeOf(values[name]), schema.Value)
	}
}

func compare(t *testing.T, path string, kind reflect.Type, schema *openapi3.Schema) {
	want := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number", reflect.Map: "object"}[kind.Kind()]
	switch {
	case strings.HasSuffix(path, ".held_replacement.held_replacement"):
		return
	case kind == reflect.TypeFor[time.Time]():
		want = "string"
	case kind.Kind() == reflect.Pointer:
		compare(t, path, kind.Elem(), schema)
		return
	case kind.Kind() == reflect.Slice && schema.Items != nil:
		compare(t, path, kind.Elem(), schema.Items.Value)
		return
	case kind.Kind() == reflect.Struct:
		left := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(kind) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); left[name] != nil {
				compare(t, path+"."+name, field.Type, left[name].Value)
				delete(left, name)
			} else if !field.Anonymous && field.IsExported() && name != "-" {
				t.Errorf("%s.%s is not described", path, name)
			}
		}
		if want = "object"; len(left) > 0 {
			t.Errorf("%s has no %q", path, slices.Collect(maps.Keys(left)))
		}
	case want == "":
		want = "integer"
	}
	if !schema.Type.Is(want) {
		t.Errorf("%s is described as %v, and is %v", path, schema.Type, kind)
	}
}

// A switch that is not checked would be off for a mistyped value, and a dry run would then record its batch.
func TestEachTypedParameterIsChecked(t *testing.T) {
	for path, item := range must(openapi3.NewLoader().LoadFromData(openAPI)).Paths.Map() {
		for _, operation := range item.Operations() {
			for _, p := range operation.Parameters {
				name, kind := p.Value.Name, p.Value.Schema.Value.Type
				typed := kind.Is("boolean") || kind.Is("integer") && name != "expect_rows" // submit reads that one itself
				if refused := checkValue(name, "maybe") != nil; refused != typed {
					t.Errorf("%s of %s is of type %v, and the refusal of other text is %v", name, path, kind, refused)
				}
			}
		}
	}
}
