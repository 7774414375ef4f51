name: napari-celltranspose
display_name: CellTranspose
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-celltranspose.panel
      title: CellTranspose
      python_name: napari_celltranspose.gui.panel:Panel
    - id: napari-celltranspose.tissue
      title: Open the tissue sample
      python_name: napari_celltranspose.gui.samples:tissue
    - id: napari-celltranspose.embryo
      title: Open the embryo sample
      python_name: napari_celltranspose.gui.samples:embryo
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
    - command: napari-celltranspose.tissue
      key: cells
      display_name: Nuclei in breast tissue (Naylor et al.)
    - command: napari-celltranspose.embryo
      key: embryo
      display_name: Nuclei in a mouse embryo, 3-D (Tokuoka et al.)
  readers:
    - command: napari-celltranspose.reader
      filename_patterns: ["*.czi", "*.nd2", "*.lif", "*.lsm", "*.tif", "*.tiff", "*.btf", "*.ome", "*.zarr"]
      accepts_directories: true
