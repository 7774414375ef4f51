name: napari-celltranspose
display_name: CellTranspose
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-celltranspose.panel
      title: CellTranspose
      python_name: napari_celltranspose.gui.panel:Panel
    - id: napari-celltranspose.sample
      title: Synthetic cells
      python_name: napari_celltranspose.training.synthetic.sample:napari_cells
    - id: napari-celltranspose.reader
      title: Read microscope files
      python_name: napari_celltranspose.gui.reader:get_reader
    - id: napari-celltranspose.writer
      title: Write calibrated labels
      python_name: napari_celltranspose.gui.writer:write_labels
  writers:
    - command: napari-celltranspose.writer
      display_name: Calibrated labels
      layer_types: [labels]
      filename_extensions: [".tif", ".tiff"]
  widgets:
    - command: napari-celltranspose.panel
      display_name: CellTranspose
  sample_data:
    - command: napari-celltranspose.sample
      key: cells
      display_name: Synthetic cells
  readers:
    - command: napari-celltranspose.reader
      filename_patterns: ["*.czi", "*.nd2", "*.lif", "*.lsm", "*.tif", "*.tiff", "*.btf", "*.ome", "*.zarr"]
      accepts_directories: true
