package protocol

// FileFilter picks among the files that a run's steps have produced.
type FileFilter struct {
	Path string `query:"path" doc:"A file, or a folder with all that is in it."`
	Step string `query:"step"`
	Part int    `query:"part" default:"-1" doc:"An item or a shard of the step."`
}

// FilePage is a FileFilter for a list that comes in pages.
type FilePage struct {
	FileFilter
	All    bool `query:"all" doc:"Also list empty folders, and the files that a step deleted."`
	Offset int  `query:"offset" minimum:"0"`
	Limit  int  `query:"limit" doc:"1,000 by default, and 10,000 at most."`
}
