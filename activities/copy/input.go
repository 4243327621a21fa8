package copystep

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/location"
)

type input struct {
	From   origin            `json:"from"`
	To     place             `json:"to"`
	Mode   string            `json:"mode" validate:"omitempty,oneof=append replace upsert"`
	Key    []string          `json:"key" validate:"omitnil,min=1,dive,required"`
	Create *bool             `json:"create"`
	Types  map[string]string `json:"types"`

	MinRows        *int64        `json:"min_rows" validate:"omitnil,min=0"`
	MissingColumns string        `json:"missing_columns" validate:"omitempty,oneof=fail default"`
	NewColumns     string        `json:"new_columns" validate:"omitempty,oneof=fail add ignore"`
	Rejects        *rejectsInput `json:"rejects"`

	Where string          `json:"where"`
	Args  json.RawMessage `json:"args"`
}

// A place is a file or a table.
type place struct {
	DB    string `json:"db"`
	Table string `json:"table"`

	File      string `json:"file"`
	Format    string `json:"format" validate:"omitempty,oneof=csv json jsonl parquet xlsx"`
	Encoding  string `json:"encoding"`
	Delimiter string `json:"delimiter"`
	NullText  string `json:"null_text"`
	Sheet     string `json:"sheet"`

	Connection location.Connection `json:"connection"`
}

type origin struct {
	place
	Query string          `json:"query"`
	Args  json.RawMessage `json:"args"`

	Files       []location.File `json:"files"`
	FileColumn  string          `json:"file_column"`
	PathColumn  string          `json:"path_column"`
	UnionByName bool            `json:"union_by_name"`

	Quote         string   `json:"quote"`
	HeaderLine    int      `json:"header_line" validate:"min=0"`
	FooterLines   *int     `json:"footer_lines" validate:"omitnil,min=0"`
	Columns       []string `json:"columns" validate:"omitnil,min=1,dive,required"`
	KeepBlankRows bool     `json:"keep_blank_rows"`
	Decimal       string   `json:"decimal"`
	DateFormat    string   `json:"date_format"`
	MergedCells   string   `json:"merged_cells" validate:"omitempty,oneof=repeat once"`
	ErrorsAsNull  bool     `json:"errors_as_null"`
	RowsKey       string   `json:"rows_key"`
	Member        string   `json:"member"`
	MaxUnpacked   string   `json:"max_unpacked"`

	AssumeTimezone string `json:"assume_timezone"`
}

type faults []error

func (f *faults) addIf(wrong bool, path, message string) {
	if wrong {
		*f = append(*f, activities.Invalid(path, "%s", message))
	}
}

func (f *faults) add(path string, err error) {
	if err != nil {
		*f = append(*f, activities.Invalid(path, "%v", err))
	}
}

func isTemplate(text string) bool { return strings.Contains(text, "${{") }

func (in *input) Validate() error {
	var f faults
	in.From.checkFiles(&f)
	in.From.sample().check(&f)
	in.To.check(&f, "to")
	f = append(f, stepfiles.Faults("to", in.To.Connection.Check("file", in.To.File)))
	f.addIf(in.To.DB != "" && in.To.Table == "", "to.table", "is required with db")
	if in.To.File != "" {
		f.addIf(in.Mode == "append" || in.Mode == "upsert", "mode", "must be replace for a file, which is always written whole")
		f.addIf(in.Key != nil, "key", "is only for a table")
		f.addIf(in.Create != nil, "create", "is only for a table")
		f.addIf(in.MissingColumns != "", "missing_columns", "is only for a table")
		f.addIf(in.NewColumns != "", "new_columns", "is only for a table")
	}
	in.checkWhere(&f)
	in.checkRejects(&f)
	for column, name := range in.Types {
		_, err := parseType(name)
		f.add("types."+column, err)
	}
	return errors.Join(f...)
}

func (p place) check(f *faults, side string) {
	f.addIf((p.File == "") == (p.DB == ""), side, "must have either file or db"+map[string]string{"from": ", or files for a list of files"}[side])
	f.addIf(p.Table != "" && p.File != "", side+".table", "is only for a database")
	if p.DB != "" {
		*f = append(*f, database.CheckURL(side+".db", p.DB))
	}
	p.checkFormat(f, side)
}

func (o origin) check(f *faults) {
	o.place.check(f, "from")
	f.addIf(o.DB != "" && (o.Query == "") == (o.Table == ""), "from", "must have either query or table with db")
	f.addIf(o.Query != "" && o.File != "", "from.query", "is only for a database")
	f.addIf(o.Args != nil && o.Query == "", "from.args", "is only for a query")
	if o.Query != "" {
		_, err := o.statement()
		*f = append(*f, err)
	}
	o.checkLayout(f)
	f.addIf(o.Decimal != "" && o.Decimal != "." && o.Decimal != ",", "from.decimal", `must be "." or ","`)
	_, err := table.DateLayout(o.DateFormat)
	f.add("from.date_format", err)
	_, err = table.ParseZone(o.AssumeTimezone)
	f.add("from.assume_timezone", err)
}

func (o origin) statement() (script.Statement, error) {
	statements, err := database.Query{URL: o.DB, Text: o.Query, Args: o.Args, TextPath: "from.query", ArgsPath: "from.args"}.Parse()
	if err != nil {
		return script.Statement{}, err
	}
	if len(statements) > 1 || statements[0].ChangesRows() {
		return script.Statement{}, activities.Invalid("from.query", "must be one statement that only reads")
	}
	return statements[0], nil
}

func (o origin) notation() table.Notation {
	layout, _ := table.DateLayout(o.DateFormat) // Validate has passed both.
	zone, _ := table.ParseZone(o.AssumeTimezone)
	return table.Notation{DecimalMark: o.Decimal, DateLayout: layout, Zone: zone, MayBeSheet: o.isFile() && o.format() != "parquet"}
}
