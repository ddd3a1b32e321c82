<jube>
  <benchmark name="stock" outpath="out">
    <parameterset name="systemParameter" init_with="platform.xml">
      <parameter name="nodes" type="int">1,2</parameter>
      <parameter name="taskspernode" type="int">2</parameter>
      <parameter name="threadspertask" type="int">3</parameter>
      <parameter name="cards">4</parameter>
      <parameter name="gres">gpu:$cards</parameter>
      <parameter name="timelimit">1-12</parameter>
      <parameter name="account">demo</parameter>
      <parameter name="additional_job_config">#SBATCH --constraint=big</parameter>
      <parameter name="preprocess">echo "= first $$OMP_NUM_THREADS"</parameter>
      <parameter name="executable">echo</parameter>
      <parameter name="args_exec">= $tasks tasks on $nodes</parameter>
      <parameter name="postprocess">echo "= last $$(cat staged)"</parameter>
    </parameterset>
    <step name="execute">
      <use>systemParameter</use>
      <use from="platform.xml">executeset,jobfiles,executesub</use>
      <do>echo $queue >staged</do>
      <do done_file="$done_file">$submit $submit_script</do>
    </step>
    <step name="report" depend="execute"><do>echo "= report $nodes $$(wc -l &lt;execute/job.out)"</do></step>
  </benchmark>
</jube>
