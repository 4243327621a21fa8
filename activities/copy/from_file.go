package copystep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota/rota/activities/copy/internal/archive"
	"github.com/rota/rota/activities/internal/table"
)

// parse reads a file from its start. Its name tells the format, unless the input does.
func (s *source) parse(ctx context.Context, name string, content *io.SectionReader) (rows table.Reader, done func(), err error) {
	limit := archive.NewLimit(content.Size(), s.in.From.maxUnpacked())
	if _, packing := archive.Split(name); packing != archive.Zip {
		return s.parseOne(name, archive.Single(ctx, name, content, limit), limit)
	}
	all, err := archive.Members(ctx, content)
	if err != nil {
		return nil, nil, err
	}
	members, leftOut, err := s.in.From.chooseMembers(all)
	if err != nil {
		return nil, nil, err
	}
	parts := make([]table.Part, len(members))
	for i, member := range members {
		if err := limit.Admit(member.Size); err != nil {
			return nil, nil, err
		}
		key := fmt.Sprintf("%s/%d", name, i)
		if _, known := s.layouts[key]; i == 0 && !known && leftOut != nil {
			s.step.Log.Info("leaving out files of the archive", "archive", name, "files", listSome(leftOut))
		}
		parts[i] = table.Part{
			Name: path.Base(name) + "/" + member.Name, Sparse: isJSON(s.in.From.named(member.Name).format()),
			Open: func() (table.Reader, func(), error) { return s.parseOne(key, member.File, limit) },
		}
	}
	joined, err := table.NewConcat(parts, s.in.From.UnionByName)
	if err != nil {
		return nil, nil, err
	}
	rows, done = joined.Open()
	return rows, done, nil
}

// chooseMembers returns the files of an archive that hold the rows, in the order of their names.
func (o origin) chooseMembers(all []archive.Member) (chosen []archive.Member, leftOut []string, err error) {
	formatOf := func(m archive.Member) string { return place{File: m.Name}.format() }
	isWanted := func(m archive.Member) bool { return formatOf(m) != "" }
	if o.Member != "" {
		isWanted = func(m archive.Member) bool {
			return doublestar.MatchUnvalidated(o.Member, m.Name) || doublestar.MatchUnvalidated(o.Member, path.Base(m.Name)) || o.Member == m.Name
		}
	} else if o.Format != "" {
		hasFormat := func(m archive.Member) bool { return formatOf(m) == o.Format }
		if isWanted = hasFormat; !slices.ContainsFunc(all, hasFormat) {
			isWanted = func(archive.Member) bool { return true }
		}
	}
	var names []string
	for _, member := range all {
		if names = append(names, member.Name); isWanted(member) {
			chosen = append(chosen, member)
		} else {
			leftOut = append(leftOut, member.Name)
		}
	}
	slices.SortStableFunc(chosen, func(a, b archive.Member) int { return strings.Compare(a.Name, b.Name) })
	for _, member := range chosen {
		switch _, packing := archive.Split(member.Name); {
		case packing != "":
			return nil, nil, fmt.Errorf("%s is packed again within the archive, and cannot be read", member.Name)
		case o.named(member.Name).format() == "":
			return nil, nil, fmt.Errorf("the name %s does not tell its format: set from.format", member.Name)
		case o.Member == "" && o.Format == "" && formatOf(member) != formatOf(chosen[0]):
			return nil, nil, fmt.Errorf("the archive has both %s and %s: set from.member to the name or pattern of those to read", chosen[0].Name, member.Name)
		}
	}
	switch {
	case chosen != nil:
		return chosen, leftOut, nil
	case all == nil:
		return nil, nil, errors.New("the archive is empty")
	case o.Member != "":
		return nil, nil, fmt.Errorf("from.member matches nothing in the archive, which has %s", listSome(names))
	}
	return nil, nil, fmt.Errorf("no name in the archive tells its format: set from.format for %s", listSome(names))
}

func listSome(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// parseOne inspects a file only when it first meets its key, and opens it only once a row is wanted.
func (s *source) parseOne(key string, file archive.File, limit *archive.Limit) (table.Reader, func(), error) {
	found, known := s.layouts[key]
	if !known {
		var err error
		if found, err = s.inspect(file, limit); err != nil {
			return nil, nil, err
		}
		if s.layouts == nil {
			s.layouts = map[string]layout{}
		}
		s.layouts[key] = found
	}
	rows := &fileRows{layout: found, file: file}
	return rows, rows.close, nil
}

type fileRows struct {
	layout
	file   archive.File
	rows   table.Reader
	closer io.Closer
}

func (f *fileRows) Columns() []table.Column { return f.columns }

func (f *fileRows) Place() table.Place {
	if f.rows == nil {
		return table.Place{}
	}
	return f.rows.Place()
}

func (f *fileRows) Read() ([]table.Value, error) {
	if f.rows == nil {
		rows, closer, err := f.open(f.file)
		if err != nil {
			return nil, err
		}
		f.rows, f.closer = rows, closer
	}
	return f.rows.Read()
}

func (f *fileRows) close() {
	if f.closer != nil {
		f.closer.Close()
		f.closer = nil
	}
}
