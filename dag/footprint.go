package dag

// Footprint estimates the bytes of memory that the definition takes, counting what aliases and defaults share each time.
func (d *Definition) Footprint() int {
	const perFile, perLine, perNode, perStep, perEntry = 1500, 16, 250, 700, 64
	size := perFile
	for _, line := range d.lines {
		size += perLine + len(line)
	}
	walk(placeOf(d.root), func(p place) { size += perNode + len(p.value.text) })
	if d.DAG != nil {
		for name, value := range d.DAG.vars {
			size += perEntry + len(name) + len(value)
		}
		for _, step := range d.DAG.Steps {
			size += perStep + perEntry*len(step.Env)
		}
	}
	return size
}
