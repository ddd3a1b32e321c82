<jube>
  <benchmark name="own" outpath="out">
    <parameterset name="job">
      <parameter name="scale">1,2</parameter>
      <parameter name="walltime">00:05:00</parameter>
      <parameter name="time">noon</parameter>
    </parameterset>
    <fileset name="script"><copy>own.job.in</copy></fileset>
    <substituteset name="fill">
      <iofile in="own.job.in" out="own.job"/>
      <sub source="@N@" dest="$scale"/>
      <sub source="@WALL@" dest="$walltime"/>
      <sub source="@CASE@" dest="$time"/>
    </substituteset>
    <step name="execute">
      <use>job,script,fill</use>
      <do done_file="ready">sbatch -p short own.job</do>
    </step>
  </benchmark>
</jube>
